# Defines Hwloc::Hwloc. Set Hwloc_ROOT where it is not on the usual paths.
find_path(Hwloc_INCLUDE_DIR hwloc.h)
find_library(Hwloc_LIBRARY hwloc)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Hwloc REQUIRED_VARS Hwloc_LIBRARY Hwloc_INCLUDE_DIR)
if(Hwloc_FOUND AND NOT TARGET Hwloc::Hwloc)
  add_library(Hwloc::Hwloc INTERFACE IMPORTED)
  target_include_directories(Hwloc::Hwloc INTERFACE ${Hwloc_INCLUDE_DIR})
  target_link_libraries(Hwloc::Hwloc INTERFACE ${Hwloc_LIBRARY})
endif()

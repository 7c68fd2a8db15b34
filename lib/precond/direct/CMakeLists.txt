rondo_sources(rondo_solver analysis.cpp direct.cpp factorisation.cpp load.cpp whole_matrix.cpp)
target_link_libraries(rondo_solver PRIVATE ${CMAKE_DL_LIBS})

if(RONDO_DIRECT STREQUAL "AUTO")
  find_package(MUMPS)
elseif(RONDO_DIRECT)
  find_package(MUMPS REQUIRED)
endif()
if(NOT MUMPS_FOUND)
  message(STATUS "Rondo: building without MUMPS, and so without the part `direct`")
endif()

set(module "")
if(MUMPS_FOUND)
  add_subdirectory(module)
  add_dependencies(rondo_solver_internals rondo_mumps)
  add_dependencies(rondo_library rondo_mumps)
  set(module ${CMAKE_SHARED_MODULE_PREFIX}rondo_mumps-${PROJECT_VERSION}${CMAKE_SHARED_MODULE_SUFFIX})
endif()
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/mumps_module.h CONTENT [[
#define RONDO_MUMPS_MODULE "@module@"
#define RONDO_BIN_TO_LIB "@bin_to_lib@"
]])
target_include_directories(rondo_solver PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

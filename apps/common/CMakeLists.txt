find_package(Hwloc REQUIRED)

# What the programs share.
add_library(rondo_common STATIC)
rondo_sources(rondo_common cores.cpp file_list.cpp launcher.cpp pinning.cpp)
target_include_directories(rondo_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rondo_common PUBLIC rondo_runtime_internals rondo_io fmt::fmt PRIVATE Hwloc::Hwloc)

# What the programs share.
add_library(rondo_common STATIC)
rondo_sources(rondo_common cores.cpp file_list.cpp launcher.cpp pinning.cpp)
target_include_directories(rondo_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rondo_common PUBLIC Rondo::runtime rondo_io fmt::fmt)

find_package(METIS REQUIRED)
find_package(PTScotch)

add_library(rondo_partition STATIC)
rondo_sources(rondo_partition bisection.cpp graph_partition.cpp metis.cpp node_graph.cpp
  renumbering.cpp scotch.cpp)
target_link_libraries(rondo_partition PUBLIC rondo_runtime_internals PRIVATE fmt::fmt METIS::METIS)
if(PTScotch_FOUND)
  target_link_libraries(rondo_partition PRIVATE PTScotch::PTScotch)
  target_compile_definitions(rondo_partition PRIVATE RONDO_WITH_PTSCOTCH)
endif()

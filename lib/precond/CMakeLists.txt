rondo_sources(rondo_solver block_jacobi.cu chebyshev.cu dilu/colouring.cu dilu/cut_nodes.cu dilu/dilu.cu
  dilu/factors.cu dilu/ordering.cu ilu/analysis.cpp ilu/block.cu ilu/ilu.cu
  ilu/matching.cpp jacobi.cu)
add_subdirectory(blocks)
add_subdirectory(direct)

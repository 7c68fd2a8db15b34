rondo_sources(rondo_solver block_jacobi.cu chebyshev.cu ilu/analysis.cpp ilu/ilu.cu
  ilu/matching.cpp jacobi.cu)

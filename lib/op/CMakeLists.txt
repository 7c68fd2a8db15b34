rondo_sources(rondo_solver block_operator.cpp function.cpp operator.cu registry.cpp transposed.cpp)

rondo_sources(rondo_solver function.cpp operator.cu registry.cpp transposed.cpp)

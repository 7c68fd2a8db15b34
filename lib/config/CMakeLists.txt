rondo_sources(rondo_solver options.cpp text.cpp)

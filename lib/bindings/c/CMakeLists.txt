rondo_sources(rondo_solver copies.cpp functions.cpp handle.cpp keyed_report.cpp)
target_compile_definitions(rondo_solver PRIVATE RONDO_VERSION="${PROJECT_VERSION}")

find_package(benchmark REQUIRED)

add_executable(rondo-bench)
rondo_sources(rondo-bench main.cpp solves.cpp system.cpp team.cpp)
if(Rondo_WITH_CUDA)
  rondo_sources(rondo-bench baseline_cg.cu graph.cu host_feed.cpp loop.cu reduce.cu solver.cpp)
  target_link_libraries(rondo-bench PRIVATE CUDA::cublas CUDA::cusparse)
endif()
target_link_libraries(rondo-bench PRIVATE rondo_gallery rondo_io benchmark::benchmark fmt::fmt)

if(RONDO_BUILD_TESTS)
  rondo_add_run(bench.ranks bench 2 rondo-bench --benchmark_filter=team_iteration/jacobi/box:32/devices:1
    --benchmark_color=false)
  set_tests_properties(bench.ranks PROPERTIES
    PASS_REGULAR_EXPRESSION "collectives=2 .*messages=1 ranks=2 rows=64k" FAIL_REGULAR_EXPRESSION "ranks=2.*ranks=2")
endif()

set(program ${PROJECT_SOURCE_DIR}/apps/solve)
rondo_add_solver_tests(solver api_test.cpp auto_test.cpp c_api_test.cpp device_test.cu
  callback_test.cpp changes_test.cpp group_test.cpp hint_files_test.cpp hint_probe.cpp
  hints_test.cpp preconditioner_test.cpp sequence_test.cpp stop_test.cu
  together_test.cpp transpose_test.cpp)
target_sources(test-solver PRIVATE ${program}/host_hints.cpp ${program}/workload.cpp)
target_include_directories(test-solver PRIVATE ${program})
target_link_libraries(test-solver PRIVATE rondo_gallery rondo_io rondo_partition ZLIB::ZLIB)

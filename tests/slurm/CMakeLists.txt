find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_executable(test-cores)
rondo_sources(test-cores cores_test.cpp)
target_link_libraries(test-cores PRIVATE rondo_test_support rondo_common)
rondo_add_run(slurm.cores slurm 1 test-cores)

add_executable(show-gpus)
rondo_sources(show-gpus show_gpus.cpp)
target_link_libraries(show-gpus PRIVATE rondo_runtime_internals fmt::fmt)

# Each file gets a private Slurm of two nodes, and is skipped where there can be none.
foreach(file jobs launch requeue)
  add_test(NAME slurm.${file} COMMAND ${PROJECT_SOURCE_DIR}/scripts/loopback-slurm
    ${Python3_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/test_${file}.py --rondo=$<TARGET_FILE:rondo>
    --show-gpus=$<TARGET_FILE:show-gpus> --mpiexec=${MPIEXEC_EXECUTABLE})
  set_tests_properties(slurm.${file} PROPERTIES LABELS slurm TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "${RONDO_TEST_ENVIRONMENT}")
endforeach()

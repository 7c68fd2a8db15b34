find_package(Python3 REQUIRED COMPONENTS Interpreter)

# These run the program as users do, and check its answers with SciPy.
function(rondo_add_cli_tests file backend)
  add_test(NAME cli.${file}.${backend} COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -rs
    -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${file}.py --backend ${backend}
    --rondo=$<TARGET_FILE:rondo> --mpiexec=${MPIEXEC_EXECUTABLE})
  set_tests_properties(cli.${file}.${backend} PROPERTIES LABELS cli TIMEOUT 900 SKIP_RETURN_CODE 77
    ENVIRONMENT "${RONDO_TEST_ENVIRONMENT};RONDO_POISON=1")
endfunction()

foreach(file direct errors faults files gallery matrices multigrid partition rounds scaling solve)
  rondo_add_cli_tests(${file} host)
endforeach()
foreach(file gpu_script hard hints job_files signals state timeouts transports
    together transpose tree yardsticks)
  rondo_add_cli_tests(${file} host)
endforeach()
foreach(file faults gallery matrices multigrid partition rounds scaling signals state transports
    together transpose tree)
  rondo_add_cli_tests(${file} cuda)
endforeach()

find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Open MPI then starts no daemon and probes no network, which take longer than most of these runs.
set(quick_start OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1)

function(rondo_add_route_tests file backend)
  add_test(NAME route.${file}.${backend} COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -rs
    -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${file}.py --backend ${backend}
    --program=$<TARGET_FILE:rondo-route> --mpiexec=${MPIEXEC_EXECUTABLE})
  set_tests_properties(route.${file}.${backend} PROPERTIES LABELS route TIMEOUT 600
    SKIP_RETURN_CODE 77 ENVIRONMENT "${RONDO_TEST_ENVIRONMENT};RONDO_POISON=1;${quick_start}")
endfunction()

rondo_add_route_tests(files host)
rondo_add_route_tests(search host)
rondo_add_route_tests(search cuda)

rondo_add_tests(comm
  communicator_test.cu environment_test.cpp host_comm_test.cpp one_process_test.cpp
  placement_test.cpp reduce_test.cu scatter_test.cpp team_test.cu)
# Processes that share a GPU take turns on it, at milliseconds an operation.
foreach(transport nccl peer mpi)
  rondo_add_run(comm.cuda.2x1.${transport} comm 2
    test-comm --backend cuda --transport ${transport} ~[.]~[large])
  rondo_add_run(comm.cuda.2x1.${transport}.fault comm 2
    test-comm --backend cuda --transport ${transport} [.fault])
endforeach()

# The test is that the compiler says why it refuses this file.
add_library(no-identity OBJECT EXCLUDE_FROM_ALL no_identity.cpp)
target_link_libraries(no-identity PRIVATE Rondo::runtime)
set_target_properties(no-identity PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME comm.no-identity
  COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target no-identity)
set_tests_properties(comm.no-identity PROPERTIES LABELS comm
  PASS_REGULAR_EXPRESSION "no identity is known for this operator and type: give one")

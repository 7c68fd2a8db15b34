rondo_add_solver_tests(solver api_test.cpp c_api_test.cpp device_test.cu group_test.cpp
  hints_test.cpp stop_test.cu)

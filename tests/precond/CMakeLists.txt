rondo_add_solver_tests(precond dilu_test.cpp matching_test.cpp preconditioners_test.cpp
  direct_test.cpp)

rondo_add_solver_tests(krylov methods_test.cpp resident_test.cpp)

rondo_add_solver_tests(krylov methods_test.cpp resident_test.cpp singular_test.cpp truth_test.cpp watch_test.cpp)
rondo_add_tagged_run(krylov cuda 1 1 gpu)

rondo_add_solver_tests(blocks ams_test.cpp coupled.cpp cpr_test.cpp fields_test.cpp schur_test.cpp)

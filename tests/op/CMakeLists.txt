rondo_add_solver_tests(op spai0.cu tree_test.cpp)

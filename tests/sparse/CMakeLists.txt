rondo_add_solver_tests(sparse product_test.cu)
rondo_add_tagged_run(sparse cuda 1 1 gpu)
rondo_add_tagged_run(sparse cuda 1 4 gpu-team)

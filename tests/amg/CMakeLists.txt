rondo_add_solver_tests(amg classical_test.cpp cycle_test.cpp product_test.cu prolongator_test.cpp
  solve_test.cpp structure_test.cpp systems.cpp)
target_link_libraries(test-amg PRIVATE rondo_gallery)

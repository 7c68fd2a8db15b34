rondo_add_tests(amg cycle_test.cpp product_test.cu prolongator_test.cpp solve_test.cpp systems.cpp)
target_link_libraries(test-amg PRIVATE rondo_gallery)

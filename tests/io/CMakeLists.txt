rondo_add_tests(io formats_test.cpp fuzz_test.cpp read_test.cpp write_test.cpp)
target_link_libraries(test-io PRIVATE rondo_io FastFloat::fast_float ZLIB::ZLIB)
rondo_add_tagged_run(io host 1 1 data)
rondo_add_tagged_run(io host 2 2 data)

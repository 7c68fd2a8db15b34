find_package(Python3 REQUIRED COMPONENTS Interpreter)

# These install the build, move the tree, and use it as users do. None builds the library again.
foreach(file manual projects symbols tree)
  add_test(NAME install.${file} COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -rs
    -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${file}.py --build=${PROJECT_BINARY_DIR})
  set_tests_properties(install.${file} PROPERTIES LABELS install TIMEOUT 900 RESOURCE_LOCK manifest
    ENVIRONMENT "${RONDO_TEST_ENVIRONMENT}")
endforeach()

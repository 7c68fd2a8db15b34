find_package(Python3 COMPONENTS Interpreter Development.Module)
if(NOT Python3_FOUND OR RONDO_SANITIZE)
  message(STATUS "Rondo: the Python package is not tested; that needs python3-dev, and no sanitizer")
  return()
endif()

# pip builds only the extension, and puts this build's library beside it. It needs PyPI.
set(run ${CMAKE_CURRENT_SOURCE_DIR}/run ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME python.install COMMAND ${run} install ${Python3_EXECUTABLE}
  --config-settings=cmake.define.RONDO_LIBRARY=$<TARGET_FILE:rondo_library>
  --config-settings=cmake.args=-DRONDO_WERROR=${RONDO_WERROR}\;-DMPI_CXX_COMPILER=${MPI_CXX_COMPILER})
set_tests_properties(python.install PROPERTIES LABELS python TIMEOUT 900 FIXTURES_SETUP python)

function(rondo_add_python_tests name)
  list(TRANSFORM ARGN REPLACE "(.+)" "${CMAKE_CURRENT_SOURCE_DIR}/test_\\1.py")
  add_test(NAME python.${name} COMMAND ${run} test ${ARGN})
  set_tests_properties(python.${name} PROPERTIES LABELS python TIMEOUT 900 FIXTURES_REQUIRED python
    ENVIRONMENT "${RONDO_TEST_ENVIRONMENT};RONDO_POISON=1;MPIEXEC=${MPIEXEC_EXECUTABLE}")
endfunction()

rondo_add_python_tests(api inputs malformed solver process examples)
rondo_add_python_tests(mpi mpi)
rondo_add_python_tests(wheel wheel)
rondo_add_python_tests(frameworks arrays gradients)
set_tests_properties(python.frameworks PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")

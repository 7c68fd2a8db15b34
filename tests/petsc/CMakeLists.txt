if(NOT Rondo_WITH_PETSC)
  add_test(NAME petsc COMMAND ${CMAKE_COMMAND} -E echo "skipped: no PETSc plug-in was built")
  set_tests_properties(petsc PROPERTIES LABELS petsc SKIP_REGULAR_EXPRESSION skipped)
  return()
endif()

add_executable(test-petsc)
rondo_sources(test-petsc device_test.cpp ksp_test.cpp mat_test.cpp pc_test.cpp program.cpp
  stale_test.cpp)
target_link_libraries(test-petsc PRIVATE rondo_test_support PkgConfig::PETSc)
target_compile_definitions(test-petsc PRIVATE RONDO_PLUGIN="$<TARGET_FILE:petscrondo>")
add_dependencies(test-petsc petscrondo)
rondo_add_run(petsc.host.1x1 petsc 1 test-petsc)
rondo_add_run(petsc.host.3x1 petsc 3 test-petsc)
rondo_add_run(petsc.cuda.1x1 petsc 1 test-petsc --backend cuda)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(tutorials ${PETSc_PREFIX}/share/petsc/examples/src)
if(PETSC_DIR AND EXISTS ${PETSC_DIR}/src) # It was built in place.
  set(tutorials ${PETSC_DIR}/src)
endif()
list(JOIN PETSc_CFLAGS " " compile_flags)
list(JOIN PETSc_LDFLAGS " " libraries)
add_test(NAME petsc.tutorials COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider
  ${CMAKE_CURRENT_SOURCE_DIR}/test_tutorials.py --plugin=$<TARGET_FILE:petscrondo>
  --tutorials=${tutorials} --mpiexec=${MPIEXEC_EXECUTABLE} --mpicxx=${MPI_CXX_COMPILER}
  "--flags=${compile_flags} ${libraries} -Wl,-rpath,${PETSc_LIBDIR}")

# A GetDP that has another PETSc cannot load this plug-in.
if(PETSc_PREFIX MATCHES "^/usr/lib/petscdir/petsc[0-9]+\\.")
  add_test(NAME petsc.getdp
    COMMAND ${PROJECT_SOURCE_DIR}/apps/examples/magnet.sh $<TARGET_FILE:petscrondo>)
else()
  add_test(NAME petsc.getdp COMMAND sh -c "echo skipped: GetDP needs the PETSc of Debian; exit 77")
endif()
set_tests_properties(petsc.tutorials petsc.getdp PROPERTIES LABELS petsc TIMEOUT 600
  SKIP_RETURN_CODE 77 ENVIRONMENT "${RONDO_TEST_ENVIRONMENT}")

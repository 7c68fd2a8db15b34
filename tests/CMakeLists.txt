find_package(Catch2 REQUIRED)

add_library(rondo_test_support STATIC)
rondo_sources(rondo_test_support support/main.cpp)
target_include_directories(rondo_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rondo_test_support PUBLIC rondo_runtime_internals Catch2::Catch2 fmt::fmt)
# Tests check the libraries, which are optimised; their own code only needs to build quickly.
target_compile_options(rondo_test_support PUBLIC "$<$<COMPILE_LANGUAGE:CXX>:-O0>")
string(REPLACE -O3 -O0 CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")

# Open MPI runs as root, on more ranks than cores and without spinning only when told to.
set(RONDO_TEST_ENVIRONMENT
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
  OMPI_MCA_mpi_yield_when_idle=1
  RONDO_DATA=${PROJECT_SOURCE_DIR}/../shared/data
  CACHE INTERNAL "")

# rondo_add_run(<name> <label> <ranks> <program> [<argument>...])
function(rondo_add_run name label ranks program)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
    $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "${RONDO_TEST_ENVIRONMENT}")
endfunction()

# rondo_add_tests(<folder> <file>...)
#
# Builds test-<folder>, and runs it on the host backend in three layouts of ranks and devices, and
# on a GPU where there is one.
function(rondo_add_tests folder)
  add_executable(test-${folder})
  rondo_sources(test-${folder} ${ARGN})
  target_link_libraries(test-${folder} PRIVATE rondo_test_support)
  foreach(layout 1x1 2x2 3x1)
    string(REPLACE "x" ";" counts ${layout})
    list(GET counts 0 ranks)
    list(GET counts 1 devices)
    rondo_add_run(${folder}.host.${layout} ${folder} ${ranks} test-${folder} --devices ${devices})
  endforeach()
  set(gpu test-${folder} --backend cuda)
  rondo_add_run(${folder}.cuda.1x1 ${folder} 1 ${gpu})
  rondo_add_run(${folder}.cuda.1x4.peer ${folder} 1 ${gpu} --devices 4 --transport peer)
  rondo_add_run(${folder}.cuda.1x2.nccl ${folder} 1 ${gpu} --devices 2 --transport nccl)
  rondo_add_run(${folder}.cuda.1x2.mpi ${folder} 1 ${gpu} --devices 2 --transport mpi)
endfunction()

# rondo_add_tagged_run(<folder> <backend> <ranks> <devices> <tag>)
#
# Runs the hidden tests that have the tag. They need what a machine may lack, and are reported as
# skipped there. scripts/test-gpu knows the tags gpu (one worker) and gpu-team (several).
function(rondo_add_tagged_run folder backend ranks devices tag)
  rondo_add_run(${folder}.${backend}.${ranks}x${devices}.${tag} ${folder} ${ranks}
    test-${folder} --backend ${backend} --devices ${devices} [${tag}])
  set_tests_properties(${folder}.${backend}.${ranks}x${devices}.${tag} PROPERTIES
    FAIL_REGULAR_EXPRESSION "No test cases matched")
endfunction()

add_library(rondo_test_systems STATIC)
rondo_sources(rondo_test_systems support/system.cpp)
target_link_libraries(rondo_test_systems PUBLIC rondo_test_support rondo_solver_internals)

# The same, for tests that solve.
function(rondo_add_solver_tests folder)
  rondo_add_tests(${folder} ${ARGN})
  target_link_libraries(test-${folder} PRIVATE rondo_test_systems)
endfunction()

add_subdirectory(amg)
add_subdirectory(comm)
add_subdirectory(fortran)
add_subdirectory(install)
add_subdirectory(io)
add_subdirectory(partition)
add_subdirectory(runtime)
add_subdirectory(sparse)
add_subdirectory(op)
add_subdirectory(krylov)
add_subdirectory(precond)
add_subdirectory(blocks)
add_subdirectory(solver)
add_subdirectory(cli)
add_subdirectory(python)
add_subdirectory(petsc)
add_subdirectory(route)
add_subdirectory(slurm)
if(Rondo_WITH_CUDA)
  add_subdirectory(node)
endif()

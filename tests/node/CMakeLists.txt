find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Libraries to preload. They take CUDA's headers, and link nothing of it.
foreach(name shim card nccl)
  add_library(node-${name} SHARED ${name}.cpp)
  target_compile_features(node-${name} PRIVATE cxx_std_20)
  target_compile_options(node-${name} PRIVATE -O1)
  target_include_directories(node-${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS}
    ${RONDO_NCCL_INCLUDE_DIR})
  rondo_warnings(node-${name})
endforeach()
target_link_libraries(node-shim PRIVATE MPI::MPI_CXX ${CMAKE_DL_LIBS})
# Once it is preloaded, the loader takes it for the library of this name.
set_target_properties(node-nccl PROPERTIES NO_SONAME ON)
target_link_options(node-nccl PRIVATE LINKER:-soname,libnccl.so.2)

add_executable(node-program)
rondo_sources(node-program program.cu)
target_link_libraries(node-program PRIVATE Rondo::solver)

foreach(file placement fallbacks)
  add_test(NAME node.${file} COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/test_${file}.py --bin=$<TARGET_FILE_DIR:rondo>
    --lib=$<TARGET_FILE_DIR:node-shim> --mpiexec=${MPIEXEC_EXECUTABLE})
  set_tests_properties(node.${file} PROPERTIES LABELS node TIMEOUT 600
    ENVIRONMENT "${RONDO_TEST_ENVIRONMENT}")
endforeach()

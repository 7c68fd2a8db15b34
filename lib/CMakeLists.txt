add_library(rondo_runtime SHARED)
add_library(Rondo::runtime ALIAS rondo_runtime)
# A user's folder that has not enabled C++ knows none of its features.
target_compile_features(rondo_runtime PUBLIC $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
target_include_directories(rondo_runtime PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
# The installed package finds MPI for its user's languages, and CUDA only for their kernels.
target_link_libraries(rondo_runtime
  PUBLIC $<BUILD_INTERFACE:MPI::MPI_CXX> PRIVATE fmt::fmt Threads::Threads)
if(Rondo_WITH_CUDA)
  target_link_libraries(rondo_runtime PUBLIC $<BUILD_INTERFACE:CUDA::cudart> PRIVATE ${CMAKE_DL_LIBS})
  target_include_directories(rondo_runtime SYSTEM PRIVATE ${RONDO_NCCL_INCLUDE_DIR})
  target_compile_options(rondo_runtime PUBLIC
    "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr>")
endif()

add_subdirectory(runtime)
add_subdirectory(comm)

add_library(rondo_solver SHARED)
add_library(Rondo::solver ALIAS rondo_solver)
target_link_libraries(rondo_solver PUBLIC Rondo::runtime PRIVATE fmt::fmt FastFloat::fast_float)

add_subdirectory(sparse)
add_subdirectory(precond)
add_subdirectory(amg)
add_subdirectory(krylov)
add_subdirectory(solver)
add_subdirectory(bindings/c)
if(Rondo_WITH_FORTRAN)
  add_subdirectory(bindings/fortran)
endif()
if(RONDO_BUILD_PROGRAMS)
  add_subdirectory(io)
  add_subdirectory(gallery)
  add_subdirectory(partition)
endif()

# rondo_add_objects(<name>)
#
# Makes the object library rondo_<name>, and rondo_<name>_internals, by which Rondo's own programs
# and tests link all of those objects and see the private headers. An archive would not do: the
# linker would drop a file that only registers a part of the solver.
function(rondo_add_objects name)
  add_library(rondo_${name} OBJECT)
  set_target_properties(rondo_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  add_library(rondo_${name}_internals INTERFACE)
  target_link_libraries(rondo_${name}_internals INTERFACE rondo_${name} $<TARGET_OBJECTS:rondo_${name}>)
endfunction()

# Gives a target what the public headers need. The installed package finds MPI for its user's
# languages, and CUDA only for their kernels.
function(rondo_use_public_headers target)
  # A user's folder that has not enabled C++ knows none of its features.
  target_compile_features(${target} PUBLIC $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PUBLIC $<BUILD_INTERFACE:MPI::MPI_CXX>)
  if(Rondo_WITH_CUDA)
    target_link_libraries(${target} PUBLIC $<BUILD_INTERFACE:CUDA::cudart>)
    target_compile_options(${target} PUBLIC
      "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr>")
  endif()
endfunction()

rondo_add_objects(runtime)
rondo_use_public_headers(rondo_runtime)
target_include_directories(rondo_runtime PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(rondo_runtime PRIVATE fmt::fmt FastFloat::fast_float Threads::Threads)
if(Rondo_WITH_CUDA)
  target_link_libraries(rondo_runtime PRIVATE ${CMAKE_DL_LIBS})
  target_include_directories(rondo_runtime SYSTEM PRIVATE ${RONDO_NCCL_INCLUDE_DIR})
endif()

add_subdirectory(runtime)
add_subdirectory(comm)

rondo_add_objects(solver)
target_link_libraries(rondo_solver PUBLIC rondo_runtime PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
target_link_libraries(rondo_solver_internals INTERFACE rondo_runtime_internals)

# Users link one shared library, so that the runtime need not export what only the solver calls.
# It holds a runtime of its own: a program links either this or the internals.
add_library(rondo_library SHARED)
add_library(Rondo::runtime ALIAS rondo_library)
add_library(Rondo::solver ALIAS rondo_library)
rondo_use_public_headers(rondo_library)
target_link_libraries(rondo_library PRIVATE rondo_runtime rondo_solver)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(rondo_library PRIVATE LINKER:--version-script=${exports})
set_target_properties(rondo_library PROPERTIES OUTPUT_NAME rondo LINK_DEPENDS ${exports})

add_subdirectory(config)
add_subdirectory(sparse)
add_subdirectory(op)
add_subdirectory(krylov)
add_subdirectory(guess)
add_subdirectory(precond)
add_subdirectory(amg)
add_subdirectory(solver)
add_subdirectory(bindings/c)
if(Rondo_WITH_FORTRAN)
  add_subdirectory(bindings/fortran)
endif()
if(Rondo_WITH_PETSC)
  add_subdirectory(bindings/petsc)
endif()
if(RONDO_BUILD_PROGRAMS)
  add_subdirectory(io)
  add_subdirectory(gallery)
  add_subdirectory(partition)
endif()

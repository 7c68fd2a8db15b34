# Applies RONDO_SANITIZE to every target. scripts/test-sanitized builds and runs such a tree.
if(NOT RONDO_SANITIZE)
  return()
elseif(Rondo_WITH_CUDA)
  message(FATAL_ERROR "RONDO_SANITIZE is for the host backend alone: add -DRONDO_CUDA=OFF. "
    "scripts/test-gpu checks the kernels with compute-sanitizer.")
endif()

add_compile_options(-fsanitize=${RONDO_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
add_link_options(-fsanitize=${RONDO_SANITIZE})

function(rondo_finish_sanitized_targets)
  if(RONDO_SANITIZE MATCHES "address|leak")
    target_sources(rondo_runtime PRIVATE ${PROJECT_SOURCE_DIR}/tests/sanitizers/mpi_leaks.cpp)
  endif()
  # Optimising the programs' parsers and checking Catch2 take minutes, and gain nothing.
  foreach(program rondo rondo-route rondo_route_driver)
    if(TARGET ${program})
      target_compile_options(${program} PRIVATE -O0)
    endif()
  endforeach()
  if(TARGET rondo_test_support)
    target_compile_options(rondo_test_support PRIVATE -fno-sanitize=all)
  endif()
endfunction()
cmake_language(DEFER CALL rondo_finish_sanitized_targets)

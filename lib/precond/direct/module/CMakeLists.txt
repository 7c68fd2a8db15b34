# MUMPS, its stand-ins for MPI's functions and its BLAS are all private to this module. So they meet
# neither the program's MPI nor its own MUMPS or BLAS, and cost nothing until `direct` is used.
add_library(rondo_mumps MODULE)
rondo_sources(rondo_mumps containment.cpp instance.cpp)
target_include_directories(rondo_mumps PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_compile_features(rondo_mumps PRIVATE cxx_std_20)
target_link_libraries(rondo_mumps PRIVATE MUMPS::MUMPS)

set(wrapped exit rand printf __printf_chk fprintf __fprintf_chk fwrite puts putchar
  _gfortran_stop_string _gfortran_stop_numeric _gfortran_os_error_at _gfortran_runtime_error_at
  _gfortran_runtime_error _gfortran_st_write _gfortran_st_write_done mmap munmap
  gotoblas_dynamic_quit)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(rondo_mumps PRIVATE ${wrapped} LINKER:--as-needed LINKER:--version-script=${exports})
set_target_properties(rondo_mumps PROPERTIES OUTPUT_NAME rondo_mumps-${PROJECT_VERSION}
  LINK_DEPENDS ${exports}
  CXX_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT CMAKE_LIBRARY_OUTPUT_DIRECTORY) # It is looked for beside librondo.
  set_target_properties(rondo_mumps PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

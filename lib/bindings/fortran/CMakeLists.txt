set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)

add_library(rondo_fortran SHARED rondo.f90)
add_library(Rondo::fortran ALIAS rondo_fortran)
rondo_warnings(rondo_fortran)
set_target_properties(rondo_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules})
target_include_directories(rondo_fortran INTERFACE $<BUILD_INTERFACE:${modules}>)
target_link_libraries(rondo_fortran PUBLIC $<BUILD_INTERFACE:MPI::MPI_Fortran> PRIVATE Rondo::solver)

# A user of the public API. PETSc derives the name of the function that it calls from the file's.
add_library(petscrondo SHARED)
rondo_sources(petscrondo keys.cpp ksp.cpp ksp_solve.cpp mat_hints.cpp mat_probe.cpp mat_rows.cpp
  mat_solver.cpp pc.cpp register.cpp view.cpp)
target_include_directories(petscrondo PRIVATE ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(petscrondo PRIVATE Rondo::solver PkgConfig::PETSc)
set_target_properties(petscrondo PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# PetscFinalize closes it, when a solver that was never destroyed may still have threads.
target_link_options(petscrondo PRIVATE LINKER:-z,nodelete)

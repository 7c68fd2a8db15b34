#pragma once

// What the plug-in needs of PETSc. CMake compiles this to find out. petscsys.h checks the MPI.

#include <petscconf.h>
#include <petscversion.h>

#if PETSC_VERSION_LT(3, 18, 0)
#error "Rondo needs PETSc 3.18 or later"
#elif defined(PETSC_USE_COMPLEX)
#error "Rondo solves real systems, and this PETSc has complex scalars"
#elif !defined(PETSC_USE_REAL_DOUBLE)
#error "Rondo solves in double precision, and this PETSc has another"
#elif defined(PETSC_HAVE_MPIUNI)
#error "Rondo needs a PETSc that was built with MPI"
#endif

#include <petscsys.h>

#pragma once

// Rondo's options in PETSc's database, as -PREFIXrondo_KEY.

#include "bindings/petsc/calls.hpp"
#include "rondo/solver/options.hpp"

namespace rondo::petsc {

/// Those of the object, by Rondo's names. It throws if one is unknown, or has a bad value.
OptionTree read_keys(PetscObject owner);

/// Sets the keys.
SolverOptions with_keys(SolverOptions options, const OptionTree& keys);

/// For -help.
void list_keys(PetscObject owner);

}  // namespace rondo::petsc

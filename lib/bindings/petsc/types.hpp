#pragma once

// The two types that the plug-in registers.

#include <petscksp.h>

#include "bindings/petsc/mat_solver.hpp"

namespace rondo::petsc {

inline constexpr const char* kType = "rondo";

void create_pc(PC pc);
void create_ksp(KSP ksp);

/// For -ksp_view. Viewers other than ASCII get nothing.
void view(MatSolver& solver, PetscViewer viewer);
void view(const Report& report, PetscViewer viewer);

}  // namespace rondo::petsc

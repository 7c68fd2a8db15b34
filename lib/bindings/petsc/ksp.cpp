// -ksp_type rondo: the whole solve is Rondo's. The solver lives in the KSP's PC, which is always
// of type rondo, so that what a program tells its PC reaches it.

#include <petsc/private/kspimpl.h>

#include "bindings/petsc/ksp_solve.hpp"
#include "bindings/petsc/types.hpp"

namespace rondo::petsc {
namespace {

KspSolve& solve_of(KSP ksp) { return *static_cast<KspSolve*>(ksp->data); }

MatSolver& take_over_pc(KSP ksp) {
  PC pc = nullptr;
  ok(KSPGetPC(ksp, &pc));
  if (!has_type(pc, kType)) {
    ok(PCSetType(pc, kType));
    if (ksp->setfromoptionscalled > 0) MatSolver::of(pc).read_options();
  }
  MatSolver::of(pc).serve_ksp(true);
  return MatSolver::of(pc);
}

void set_up_ksp(KSP ksp) { take_over_pc(ksp); }

void read_ksp_options(KSP ksp, const void*) { take_over_pc(ksp).read_options(); }

void solve_vector(KSP ksp) { solve_of(ksp).solve(take_over_pc(ksp)); }

void solve_block(KSP ksp, Mat b, Mat x) { solve_of(ksp).solve(take_over_pc(ksp), b, x); }

void build_solution(KSP ksp, Vec room, Vec* solution) {
  Vec x = solve_of(ksp).iterate(room);
  if (solution != nullptr) *solution = x;
}

void view_ksp(KSP ksp, PetscViewer viewer) {
  if (const std::optional<Report>& report = solve_of(ksp).report()) view(*report, viewer);
}

void destroy_ksp(KSP ksp) {
  delete &solve_of(ksp);
  ksp->data = nullptr;
  if (ksp->pc != nullptr && has_type(ksp->pc, kType)) MatSolver::of(ksp->pc).serve_ksp(false);
}

}  // namespace

void create_ksp(KSP ksp) {
  ksp->data = new KspSolve(ksp);
  ksp->setupnewmatrix = PETSC_TRUE;
  ksp->ops->setup = operation<set_up_ksp>;
  ksp->ops->solve = operation<solve_vector>;
  ksp->ops->matsolve = operation<solve_block>;
  ksp->ops->buildsolution = operation<build_solution>;
  ksp->ops->buildresidual = KSPBuildResidualDefault;
  ksp->ops->setfromoptions = operation<read_ksp_options>;
  ksp->ops->view = operation<view_ksp>;
  ksp->ops->destroy = operation<destroy_ksp>;
  ok(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_RIGHT, 3));
  ok(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 2));
  ok(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_RIGHT, 1));
  ok(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));
  take_over_pc(ksp);
}

}  // namespace rondo::petsc

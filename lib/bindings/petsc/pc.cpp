// -pc_type rondo: one fixed linear map.

#include <petsc/private/pcimpl.h>

#include "bindings/petsc/arrays.hpp"
#include "bindings/petsc/keys.hpp"
#include "bindings/petsc/types.hpp"

namespace rondo::petsc {
namespace {

void set_up_pc(PC pc) { MatSolver::of(pc).set_up(); }

void note_method(PC pc, KSP ksp, Vec, Vec) {
  MatSolver::of(pc).serve_minres(has_type(ksp, KSPMINRES, KSPSYMMLQ));
}

template <bool kTransposed>
void apply(PC pc, Vec r, Vec z) {
  MatSolver& held = MatSolver::of(pc);
  if (!held.is_ready()) return spoil(z);
  try {
    const Array<const double> in(r, held.is_on_gpu());
    const Array<double> out(z, held.is_on_gpu(), WriteOnly{});
    kTransposed ? held.solver()->apply_transposed_preconditioner(in.data(), out.data())
                : held.solver()->apply_preconditioner(in.data(), out.data());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid_input || std::isfinite(norm_of(r))) throw;
    spoil(z);
  }
}

void set_coordinates(PC pc, PetscInt dimensions, PetscInt points, PetscReal* values) {
  if (dimensions < 1 || dimensions > 3)
    throw Error(ErrorKind::invalid_input, "coordinates have 1 to 3 dimensions");
  MatSolver::of(pc).told().coordinates = {static_cast<int>(dimensions),
                                          {values, values + std::int64_t{dimensions} * points}};
}

void add_split(PC pc, const char*, IS rows) {
  ok(PetscObjectReference(object(rows)));
  MatSolver::of(pc).told().splits.emplace_back(rows);
}

void set_gradient(PC pc, Mat gradient) {
  ok(PetscObjectReference(object(gradient)));
  MatSolver::of(pc).told().gradient.reset(gradient);
}

/// PETSc's functions of these names look for them on a PC of any type.
void offer_methods(PC pc, bool offers) {
  const auto offer = [&](const char* name, auto* method) {
    ok(PetscObjectComposeFunction(object(pc), name, offers ? method : nullptr));
  };
  offer("PCSetCoordinates_C", &operation<set_coordinates, PC, PetscInt, PetscInt, PetscReal*>);
  offer("PCFieldSplitSetIS_C", &operation<add_split, PC, const char*, IS>);
  offer("PCHYPRESetDiscreteGradient_C", &operation<set_gradient, PC, Mat>);
}

void read_pc_options(PC pc, const void*) {
  list_keys(object(pc));
  MatSolver::of(pc).read_options();
}

void view_pc(PC pc, PetscViewer viewer) { view(MatSolver::of(pc), viewer); }

void reset_pc(PC pc) { MatSolver::of(pc).reset(); }

void destroy_pc(PC pc) {
  delete &MatSolver::of(pc);
  pc->data = nullptr;
  offer_methods(pc, false);
}

}  // namespace

void create_pc(PC pc) {
  pc->data = new MatSolver(pc);
  pc->ops->setup = operation<set_up_pc>;
  pc->ops->presolve = operation<note_method>;
  pc->ops->apply = operation<apply<false>>;
  pc->ops->applytranspose = operation<apply<true>>;
  pc->ops->setfromoptions = operation<read_pc_options>;
  pc->ops->view = operation<view_pc>;
  pc->ops->reset = operation<reset_pc>;
  pc->ops->destroy = operation<destroy_pc>;
  offer_methods(pc, true);
}

}  // namespace rondo::petsc

#pragma once

#include <petscpc.h>

#include <optional>

#include "bindings/petsc/mat_hints.hpp"
#include "bindings/petsc/mat_probe.hpp"
#include "bindings/petsc/mat_rows.hpp"
#include "rondo/solver.hpp"

namespace rondo::petsc {

/// What a PC of type rondo holds: a `Solver` that follows the PC's matrix. Under a KSP of type
/// rondo that is the Amat, and else the Pmat. Calls are collective.
class MatSolver {
 public:
  explicit MatSolver(PC pc) : pc_(pc) {}

  /// Of a PC of type rondo.
  static MatSolver& of(PC pc);

  void read_options();
  void serve_ksp(bool serves);
  /// Under MINRES and its like, which need a definite map of an indefinite matrix.
  void serve_minres(bool serves);
  /// To change it.
  Told& told();
  /// Frees all that belongs to a matrix.
  void reset();

  /// As PCSetUp. Under a KSP, whose solve must look at the Mat anyway, it reads only the first.
  void set_up();
  /// Brings the solver up to date. A matrix that is not finite is no error, as PETSc's nonlinear
  /// solvers and time steppers recover from one: the result is then false, and the PC has failed.
  bool follow();
  /// The same, but with the matrix that it has, if any.
  bool is_ready() { return held_ ? held_->is_finite : follow(); }

  /// Null before the first matrix.
  [[nodiscard]] Solver* solver() { return solver_ ? &*solver_ : nullptr; }
  [[nodiscard]] const OptionTree& keys() const { return keys_; }
  [[nodiscard]] bool is_on_gpu() const { return solver_->team().info().backend == Backend::cuda; }
  [[nodiscard]] bool has_matrix() const { return held_ && held_->is_finite; }
  [[nodiscard]] const MatHints& hints() const { return hints_; }

 private:
  /// What tells whether the objects have changed.
  struct State {
    PetscObjectId a = 0, null_space = 0, near_null_space = 0;
    PetscObjectState values = 0;
    bool is_finite = true;
  };

  [[nodiscard]] HintSources sources() const;
  /// Whether the Mat may differ from the solver's copy.
  bool has_changed(Mat a, const State& now);
  void take(const HintSources& sources, const MatRows& a, bool is_first, bool is_changed);
  void make_solver(Mat mat, const Rows& rows);
  /// The next call sets up anew.
  void drop_solver();

  PC pc_;
  OptionTree keys_;
  bool serves_ksp_ = false;
  bool is_made_for_minres_ = false;
  Told told_;
  bool has_news_ = false;  ///< In `told_`.
  MatHints hints_;
  std::optional<Solver> solver_;
  std::optional<State> held_;
  std::optional<MatProbe> probe_;  ///< Of the matrix that is held.
  bool probes_each_matrix_ = false;
};

}  // namespace rondo::petsc

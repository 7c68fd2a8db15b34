#pragma once

#include <petscksp.h>

#include <optional>

#include "bindings/petsc/mat_solver.hpp"

namespace rondo::petsc {

/// What a KSP of type rondo holds. Rondo iterates without the host, so monitors and a user's test
/// of convergence see each iteration afterwards, from the history. Calls are collective.
class KspSolve {
 public:
  explicit KspSolve(KSP ksp) : ksp_(ksp) {}

  void solve(MatSolver& held);
  void solve(MatSolver& held, Mat b, Mat x);
  /// As KSPBuildSolution. For an iteration before the last, it solves again up to that one.
  Vec iterate(Vec room);

  [[nodiscard]] const std::optional<Report>& report() const { return report_; }

 private:
  [[nodiscard]] bool has_fixed_length() const;
  [[nodiscard]] bool has_users_test() const;
  [[nodiscard]] bool is_watched() const;
  [[nodiscard]] bool is_relative_to_guess() const;
  [[nodiscard]] Tolerances tolerances() const;
  [[nodiscard]] Mat matrix() const;
  [[nodiscard]] MatNullSpace null_space(bool of_transpose) const;
  [[nodiscard]] double residual_norm() const;
  [[nodiscard]] KSPConvergedReason reason_for(Status status, double rnorm) const;

  Report run(Vec x, const Tolerances& tolerances);
  /// Solves for x, and keeps the report. False if an empty row leaves the system with no solution.
  bool try_to_run();
  /// Tells the monitors of an iteration. Returns what a user's test says of it.
  KSPConvergedReason show(PetscInt iteration, double rnorm);
  /// One solve of Rondo's, from the current x.
  void advance(double b_norm);
  void solve_columns(Mat b, Mat x);

  KSP ksp_;
  MatSolver* held_ = nullptr;
  Tolerances tolerances_;
  std::optional<Report> report_;
  Owned<Vec> start_, iterate_;
  /// The steps from `start_` to the iteration that is being shown, unless x holds that one.
  std::optional<std::int64_t> shown_;
};

}  // namespace rondo::petsc

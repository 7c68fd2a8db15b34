#include "bindings/petsc/ksp_solve.hpp"

#include <petsc/private/kspimpl.h>

#include <algorithm>
#include <utility>

#include "bindings/petsc/arrays.hpp"
#include "bindings/petsc/keys.hpp"

namespace rondo::petsc {
namespace {

/// By which the solve goes on, when the tolerances are met and a user's test is not.
constexpr double kFurther = 1e-3;

/// Null under any other test.
const KSPConvergedDefaultCtx* default_test(KSP ksp) {
  return ksp->converged == KSPConvergedDefault ? static_cast<KSPConvergedDefaultCtx*>(ksp->cnvP)
                                               : nullptr;
}

Owned<Vec> copy_of(Vec v) {
  Owned<Vec> copy = made_by<Vec>(VecDuplicate, v);
  ok(VecCopy(v, copy.get()));
  return copy;
}

bool scales_diagonally([[maybe_unused]] KSP ksp) {
#if PETSC_VERSION_LT(3, 26, 0)
  return ksp->dscale;
#else
  return false;
#endif
}

/// Whether a rank's columns lie one after another.
bool is_packed(Mat a) {
  PetscInt rows = 0;
  PetscInt stride = 0;
  ok(MatGetLocalSize(a, &rows, nullptr));
  ok(MatDenseGetLDA(a, &stride));
  return rows == 0 || stride == rows;
}

}  // namespace

bool KspSolve::has_fixed_length() const {
  return ksp_->normtype == KSP_NORM_NONE || ksp_->converged == KSPConvergedSkip;
}

bool KspSolve::has_users_test() const {
  return default_test(ksp_) == nullptr && !has_fixed_length();
}

bool KspSolve::is_watched() const {
  return ksp_->numbermonitors > 0 || ksp_->res_hist != nullptr || has_users_test();
}

bool KspSolve::is_relative_to_guess() const {
  const KSPConvergedDefaultCtx* const test = default_test(ksp_);
  return !ksp_->guess_zero && test != nullptr && (test->initialrtol || test->mininitialrtol);
}

Tolerances KspSolve::tolerances() const {
  SolverOptions options{.tolerances = {ksp_->rtol, ksp_->abstol, ksp_->max_it, has_fixed_length(),
                                       static_cast<bool>(ksp_->transpose_solve)}};
  for (const OptionKey& key : option_keys()) {
    if (key.scope == OptionKey::Scope::solve && held_->keys().contains(key.name))
      key.set(options, held_->keys().at(key.name));
  }
  return options.tolerances;
}

Mat KspSolve::matrix() const {
  Mat a = nullptr;
  ok(KSPGetOperators(ksp_, &a, nullptr));
  return a;
}

MatNullSpace KspSolve::null_space(bool of_transpose) const {
  MatNullSpace space = nullptr;
  ok((of_transpose ? MatGetTransposeNullSpace : MatGetNullSpace)(matrix(), &space));
  return space;
}

double KspSolve::residual_norm() const {
  const Owned<Vec> r = made_by<Vec>(VecDuplicate, ksp_->vec_rhs);
  ok(KSP_MatMult(ksp_, matrix(), ksp_->vec_sol, r.get()));
  ok(VecAYPX(r.get(), -1, ksp_->vec_rhs));
  return norm_of(r.get());
}

KSPConvergedReason KspSolve::reason_for(Status status, double rnorm) const {
  if (status == Status::not_finite) return KSP_DIVERGED_NANORINF;
  if (has_fixed_length()) return KSP_CONVERGED_ITS;
  if (status == Status::converged)
    return rnorm < tolerances_.atol || rnorm == 0 ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL;
  if (status == Status::rounding_limit) return KSP_CONVERGED_HAPPY_BREAKDOWN;
  if (status == Status::indefinite) return KSP_DIVERGED_INDEFINITE_MAT;
  if (status != Status::max_iterations) return KSP_DIVERGED_BREAKDOWN;
  const KSPConvergedDefaultCtx* const test = default_test(ksp_);
  if (test != nullptr && test->convmaxits) return KSP_CONVERGED_ITS;
  const bool has_grown =
      ksp_->rnorm0 > 0 && ksp_->divtol > 0 && rnorm >= ksp_->divtol * ksp_->rnorm0;
  return has_grown ? KSP_DIVERGED_DTOL : KSP_DIVERGED_ITS;
}

Report KspSolve::run(Vec x, const Tolerances& tolerances) {
  const Array<const double> b_array(ksp_->vec_rhs, held_->is_on_gpu());
  const Array<double> x_array(x, held_->is_on_gpu());
  return held_->solver()->solve(b_array.data(), x_array.data(), tolerances);
}

bool KspSolve::try_to_run() {
  report_.reset();
  try {
    report_ = run(ksp_->vec_sol, tolerances_);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid_input ||
        !loads_empty_row(matrix(), ksp_->vec_rhs, tolerances_.transpose))
      throw;
    ok(PetscInfo(ksp_, "%s\n", error.what()));
  }
  return report_.has_value();
}

KSPConvergedReason KspSolve::show(PetscInt iteration, double rnorm) {
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  ksp_->its = iteration;
  ksp_->rnorm = rnorm;
  ok(KSPLogResidualHistory(ksp_, rnorm));
  ok(KSPMonitor(ksp_, iteration, rnorm));
  if (has_users_test()) ok(ksp_->converged(ksp_, iteration, rnorm, &reason, ksp_->cnvP));
  return reason;
}

Vec KspSolve::iterate(Vec room) {
  if (!shown_) {
    if (room != nullptr) ok(VecCopy(ksp_->vec_sol, room));
    return room != nullptr ? room : ksp_->vec_sol;
  }
  if (room == nullptr && !iterate_) iterate_ = made_by<Vec>(VecDuplicate, start_.get());
  if (room == nullptr) room = iterate_.get();
  ok(VecCopy(start_.get(), room));
  run(room,
      {.max_iterations = *shown_, .fixed_iterations = true, .transpose = tolerances_.transpose});
  return room;
}

void KspSolve::solve(MatSolver& held) {
  held_ = &held;
  shown_.reset();
  ksp_->its = 0;
  const double b_norm = norm_of(ksp_->vec_rhs);
  const bool has_guess = !ksp_->guess_zero;
  // PETSc spoils x if the PC has failed before, but the Mat may have been mended since.
  if (ksp_->reason == KSP_DIVERGED_PC_FAILED) ok(VecSet(ksp_->vec_sol, 0));
  const bool has_matrix = held.follow();
  if (!has_matrix || !std::isfinite(b_norm + (has_guess ? norm_of(ksp_->vec_sol) : 0))) {
    ksp_->reason = has_matrix ? KSP_DIVERGED_NANORINF : KSP_DIVERGED_PC_FAILED;
    ksp_->rnorm = INFINITY;
    return spoil(ksp_->vec_sol);
  }

  // PETSc's product with the guess can take longer than Rondo's whole solve.
  const bool needs_residual = has_guess && (is_watched() || is_relative_to_guess());
  const double rnorm = needs_residual ? residual_norm() : b_norm;
  tolerances_ = tolerances();
  ksp_->rnorm0 = b_norm;
  if (is_relative_to_guess())
    ksp_->rnorm0 = default_test(ksp_)->initialrtol ? rnorm : std::min(rnorm, b_norm);
  if (b_norm > 0) tolerances_.rtol *= ksp_->rnorm0 / b_norm;
  ksp_->ttol = std::max(tolerances_.rtol * b_norm, tolerances_.atol);

  ksp_->reason = show(0, rnorm);
  while (ksp_->reason == KSP_CONVERGED_ITERATING) advance(b_norm);
  // It may be a function, which Rondo does not know.
  if (MatNullSpace space = null_space(tolerances_.transpose))
    ok(MatNullSpaceRemove(space, ksp_->vec_sol));
  start_.reset();
  iterate_.reset();
}

void KspSolve::advance(double b_norm) {
  const PetscInt done = ksp_->its;
  if (ksp_->numbermonitors > 0 || has_users_test()) start_ = copy_of(ksp_->vec_sol);
  if (!try_to_run()) return void(ksp_->reason = KSP_DIVERGED_BREAKDOWN);
  const Report& report = *report_;
  for (const std::string& warning : report.warnings) ok(PetscInfo(ksp_, "%s\n", warning.c_str()));
  const double projected = b_norm * std::sqrt(1 - std::pow(report.null_space_share, 2));
  const double rnorm = report.relative_residual * projected;

  KSPConvergedReason verdict = KSP_CONVERGED_ITERATING;
  const std::int64_t earlier = std::min(report.iterations - 1, std::ssize(report.history));
  for (std::int64_t k = 1; k <= earlier && verdict == KSP_CONVERGED_ITERATING; ++k) {
    const double estimate = report.history[k - 1] * projected;
    shown_ = k;
    verdict = show(done + k, estimate);
    if (verdict == KSP_CONVERGED_RTOL || verdict == KSP_CONVERGED_ATOL) {
      // Rondo's x serves such a test at least as well, unless the estimate was wrong.
      if (rnorm > estimate) verdict = KSP_CONVERGED_ITERATING;
    } else if (verdict != KSP_CONVERGED_ITERATING) {
      iterate(ksp_->vec_sol);
    }
  }
  shown_.reset();
  if (verdict != KSP_CONVERGED_ITERATING) return void(ksp_->reason = verdict);

  ksp_->rnorm = rnorm;
  if (report.iterations > 0) verdict = show(done + report.iterations, rnorm);
  const bool goes_on = has_users_test() && report.status == Status::converged && rnorm > 0;
  ksp_->reason =
      verdict != KSP_CONVERGED_ITERATING || goes_on ? verdict : reason_for(report.status, rnorm);
  if (ksp_->reason != KSP_CONVERGED_ITERATING) return;
  tolerances_.rtol = kFurther * report.relative_residual;
  tolerances_.atol = 0;
  tolerances_.max_iterations =
      std::max<std::int64_t>(tolerances_.max_iterations - report.iterations, 0);
}

void KspSolve::solve(MatSolver& held, Mat b, Mat x) {
  held_ = &held;
#if PETSC_VERSION_LT(3, 19, 0)
  ksp_->transpose_solve = PETSC_FALSE;  // KSPMatSolve leaves that of the solve before.
#endif
  PetscInt columns = 0;
  ok(MatGetSize(b, nullptr, &columns));
  std::vector<double> norms(columns);
  std::vector<double> guesses(columns);
  ok(MatGetColumnNorms(b, NORM_2, norms.data()));
  if (!ksp_->guess_zero) ok(MatGetColumnNorms(x, NORM_2, guesses.data()));
  const auto finite = [](double norm) { return std::isfinite(norm); };
  const bool is_plain = held.follow() && std::ranges::all_of(norms, finite) &&
                        std::ranges::all_of(guesses, finite) && !is_watched() &&
                        !is_relative_to_guess() && !scales_diagonally(ksp_) &&
                        null_space(false) == nullptr && null_space(true) == nullptr;
  if (on_any_rank(comm_of(ksp_), !is_plain || !is_packed(b) || !is_packed(x)))
    return solve_columns(b, x);

  tolerances_ = tolerances();
  std::vector<Report> reports;
  try {
    const Array<const double> b_array(b, held.is_on_gpu());
    const Array<double> x_array(x, held.is_on_gpu());
    reports = held.solver()->solve_together(static_cast<int>(columns), b_array.data(),
                                            x_array.data(), tolerances_);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid_input) throw;
    return solve_columns(b, x);  // It tells a column with no solution from an error.
  }
  // That of the first column that failed, else of the longest, stands for all.
  const auto worst = std::ranges::max_element(reports, {}, [](const Report& report) {
    return report.converged() ? report.iterations : INT64_MAX;
  });
  ksp_->its = 0;
  ksp_->reason = KSP_CONVERGED_ATOL;
  if (worst == reports.end()) return;
  report_ = *worst;
  ksp_->its = worst->iterations;
  ksp_->totalits += ksp_->its;
  ksp_->rnorm0 = norms[worst - reports.begin()];
  ksp_->rnorm = worst->relative_residual * ksp_->rnorm0;
  ksp_->reason = reason_for(worst->status, ksp_->rnorm);
#if PETSC_VERSION_LT(3, 19, 0)
  if (ksp_->errorifnotconverged && ksp_->reason < 0) {
    ok(PetscError(comm_of(ksp_), __LINE__, "KSPMatSolve", __FILE__, PETSC_ERR_NOT_CONVERGED,
                  PETSC_ERROR_INITIAL, "KSPMatSolve has not converged, reason %s",
                  KSPConvergedReasons[ksp_->reason]));
  }
#endif
}

// What KSPSolve does around a solve is needed here too.
void KspSolve::solve_columns(Mat b, Mat x) {
  PetscInt columns = 0;
  ok(MatGetSize(b, nullptr, &columns));
  const auto solve_one = ksp_->transpose_solve ? KSPSolveTranspose : KSPSolve;
  std::pair worst(PetscInt{0}, KSP_CONVERGED_ATOL);
  for (PetscInt k = 0; k < columns; ++k) {
    Vec b_column = nullptr;
    Vec x_column = nullptr;
    ok(MatDenseGetColumnVecRead(b, k, &b_column));
    ok(MatDenseGetColumnVec(x, k, &x_column));
    ok(solve_one(ksp_, b_column, x_column));
    ok(MatDenseRestoreColumnVec(x, k, &x_column));
    ok(MatDenseRestoreColumnVecRead(b, k, &b_column));
    if (worst.second > 0 && (ksp_->reason < 0 || ksp_->its > worst.first))
      worst = {ksp_->its, ksp_->reason};
  }
  std::tie(ksp_->its, ksp_->reason) = worst;
}

}  // namespace rondo::petsc

#include "bindings/petsc/mat_solver.hpp"

#include <petsc/private/pcimpl.h>

#include <algorithm>
#include <span>
#include <utility>

#include "bindings/petsc/arrays.hpp"
#include "bindings/petsc/keys.hpp"

namespace rondo::petsc {
namespace {

void check_square(Mat a) {
  PetscInt rows = 0;
  PetscInt columns = 0;
  ok(MatGetLocalSize(a, &rows, &columns));
  if (!on_any_rank(comm_of(a), rows != columns)) return;
  throw Error(ErrorKind::invalid_input,
              "the Mat must be square, with as many columns as rows on each rank");
}

bool is_finite(const MatRows& a) {
  return std::ranges::all_of(std::span(a.rows().values, a.entries()),
                             [](double value) { return std::isfinite(value); });
}

/// Rondo takes the GPU on which the rank has a context, and PETSc opens one only when it needs it.
void start_device_of(Mat a) {
  const Owned<Vec> v = vector_for(a);
  if (!has_type(v.get(), VECSEQ, VECMPI, VECNEST)) Array<double>(v.get(), true);
}

}  // namespace

MatSolver& MatSolver::of(PC pc) { return *static_cast<MatSolver*>(pc->data); }

void MatSolver::read_options() {
  OptionTree keys = read_keys(object(pc_));
  if (std::exchange(keys_, std::move(keys)) != keys_) drop_solver();
}

void MatSolver::serve_ksp(bool serves) {
  if (std::exchange(serves_ksp_, serves) != serves) drop_solver();
}

// What is made for CG is definite too, and stronger than what Rondo gives its own MINRES.
void MatSolver::serve_minres(bool serves) {
  if (serves == is_made_for_minres_ || keys_.contains("method")) return;
  if (serves && (!is_ready() || solver_->memory().method == Method::cg)) return;
  is_made_for_minres_ = serves;
  drop_solver();
}

Told& MatSolver::told() {
  has_news_ = true;
  pc_->setupcalled = {};
  return told_;
}

void MatSolver::drop_solver() {
  solver_.reset();
  held_.reset();
  probe_.reset();
  pc_->setupcalled = {};
}

void MatSolver::reset() {
  drop_solver();
  told_ = {};
  hints_ = {};
}

// PETSc takes the null space out of what a preconditioner gives, and a Pmat need not have it.
HintSources MatSolver::sources() const {
  HintSources sources{.a = serves_ksp_ ? pc_->mat : pc_->pmat};
  ok(MatGetDM(sources.a, &sources.dm));
  if (sources.dm == nullptr) sources.dm = pc_->dm;
  if (serves_ksp_) ok(MatGetNullSpace(sources.a, &sources.null_space));
  for (Mat a : {pc_->pmat, pc_->mat}) {
    if (sources.near_null_space == nullptr) ok(MatGetNearNullSpace(a, &sources.near_null_space));
  }
  return sources;
}

void MatSolver::set_up() {
  if (!serves_ksp_ || !has_matrix()) follow();
}

// An old preconditioner costs only iterations, so there the state is trusted, as PETSc's own do.
// Newton's method solves once with each Mat and needs no probe. So only the first Mat gets one,
// until a solve has had to read a Mat again whose state was the same.
bool MatSolver::has_changed(Mat a, const State& now) {
  if (on_any_rank(comm_of(pc_), !held_ || held_->a != now.a || held_->values != now.values))
    return true;
  if (!serves_ksp_ || (probe_ && probe_->matches(a))) return false;
  probes_each_matrix_ |= has_matrix();
  return true;
}

bool MatSolver::follow() {
  const HintSources from = sources();
  State now{id_of(from.a), id_of(from.null_space), id_of(from.near_null_space)};
  ok(PetscObjectStateGet(object(from.a), &now.values));
  const auto tie = [](const State& s) { return std::tie(s.a, s.null_space, s.near_null_space); };
  has_news_ = on_any_rank(comm_of(pc_), has_news_ || !held_ || tie(*held_) != tie(now));
  const bool is_changed = has_changed(from.a, now);
  if (!is_changed && !has_news_) return held_->is_finite;

  const bool is_first = !has_matrix();
  held_.reset();
  if (is_changed) probe_.reset();
  check_square(from.a);
  const MatRows a(from.a);
  try {
    take(from, a, is_first, is_changed);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::failure) solver_.reset();
    if (error.kind() != ErrorKind::invalid_input || pc_->erroriffailure ||
        !on_any_rank(comm_of(pc_), !is_finite(a)))
      throw;
    ok(PetscInfo(pc_, "%s\n", error.what()));
    now.is_finite = false;
  }
  if (serves_ksp_ && now.is_finite && (is_first || probes_each_matrix_)) probe_.emplace(from.a, a);
  held_ = now;
  has_news_ = false;
  ok(PCSetFailedReason(pc_, now.is_finite ? PC_NOERROR : PC_FACTOR_OTHER));
  return now.is_finite;
}

// Programs make new objects of the same null space or pattern in each step, and a new pattern can
// have the old one's nonzero state, so contents decide.
void MatSolver::take(const HintSources& sources, const MatRows& a, bool is_first, bool is_changed) {
  bool is_new = is_first;
  if (has_news_) {
    MatHints hints = MatHints::read(sources, told_);
    is_new = on_any_rank(comm_of(pc_), hints != hints_) || is_new;
    if (is_new) hints_ = std::move(hints);
  }
  if (is_new) return make_solver(sources.a, a.rows());

  if (!keys_.contains("refresh")) {
    const bool keeps = pc_->reusepreconditioner;
    if (keeps != solver_->options().refresh.has_value())
      solver_->set_option("refresh", keeps ? "keep" : "auto");
  }
  if (is_changed) solver_->set_matrix(a.rows());
}

void MatSolver::make_solver(Mat mat, const Rows& rows) {
  // In PETSc a solve starts from the program's guess, and earlier solutions are KSPGuess's.
  SolverOptions options{.history = serves_ksp_, .only_preconditions = !serves_ksp_, .remember = 0};
  if (is_made_for_minres_) options.method = Method::minres;
  hints_.add_to(options);
  std::optional<MatRows> gradient;
  if (hints_.gradient != 0)
    options.hints.gradient = {gradient.emplace(told_.gradient.get()).rows()};
  options = with_keys(std::move(options), keys_);
  if (solver_) return solver_->set_matrix({rows}, options);
  start_device_of(mat);
  solver_.emplace(comm_of(pc_), rows, options);
}

}  // namespace rondo::petsc

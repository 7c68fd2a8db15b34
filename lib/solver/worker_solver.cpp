#include "solver/worker_solver.hpp"

#include <algorithm>

#include "comm/host_comm.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"
#include "solver/advice.hpp"

namespace rondo::detail {
namespace {

// A limit this high that is used up counts as stagnation; a lower one is a budget.
constexpr std::int64_t kGenerousLimit = 1000;
constexpr double kRoundingResidual = 1e-13;
constexpr std::int64_t kLongestHistory = 10'000'000;

std::unique_ptr<KrylovMethod> make_method(const Recipe& recipe, const System& system) {
  switch (recipe.method) {
    case Method::cg:
      return make_cg(system);
    case Method::pipecg:
      return make_pipecg(system);
    case Method::bicgstab:
      return make_bicgstab(system);
    case Method::minres:
      return make_minres(system);
    case Method::gmres:
      break;
  }
  return make_gmres(system, recipe.restart);
}

/// Whether another method could do better.
bool worth_going_on(const Outcome& outcome, const Tolerances& tolerances) {
  if (is_success(outcome.status) || outcome.status == Status::stopped) return false;
  if (is_inconsistent(outcome)) return false;
  if (outcome.status == Status::max_iterations) return tolerances.max_iterations >= kGenerousLimit;
  return !(std::max(outcome.relative_residual, outcome.scaled_residual) <= kRoundingResidual);
}

}  // namespace

WorkerSolver::WorkerSolver(Worker& worker, SolverOptions options, LoopMode loop,
                           std::unique_ptr<Assembly> assembly, Vectors null_vectors,
                           Buffer<double> modes)
    : worker_(worker),
      options_(std::move(options)),
      loop_(loop),
      assembly_(std::move(assembly)),
      a_(assembly_->matrix()),
      sums_(worker, options_.reproducible),
      modes_(std::move(modes)) {
  set_up(std::move(null_vectors));
}

WorkerSolver::WorkerSolver(Worker& worker, SolverOptions options, LoopMode loop,
                           Partition partition, Operator::Function function, Vectors null_vectors)
    : worker_(worker),
      options_(std::move(options)),
      loop_(loop),
      a_(worker, std::move(partition), std::move(function)),
      sums_(worker, options_.reproducible) {
  set_up(std::move(null_vectors));
}

void WorkerSolver::set_up(Vectors null_vectors) {
  check_options(options_, assembly_ != nullptr, a_.partition().rows());
  if (options_.null_space.constant || !null_vectors.empty()) {
    declared_.emplace(sums_, a_.rows(), options_.null_space.constant, std::move(null_vectors));
  }
  row_weights_ = Buffer<double>(worker_.queue(), a_.rows());
  if (!assembly_) probe_ = Buffer<double>(worker_.queue(), a_.rows());
  NullBasis* const declared = declared_ ? &*declared_ : nullptr;
  // A function is examined in each solve: it may change, and may not be ready to run yet.
  replan(assembly_ ? examine() : Equations{declared, declared, row_weights_.data()});
  build_first();
}

Equations WorkerSolver::examine() {
  Equations equations{.row_weights = row_weights_.data()};
  if (assembly_) {
    traits_ = traits_of(assembly_->matrix(), sums_, row_weights_);
    traits_->nonzeros -= assembly_->added_entries();
    equations.has_inactive_rows = traits_->inactive_rows > 0;
    if (equations.has_inactive_rows &&
        assembly_->fill_inactive_rows(row_weights_.data(), traits_->inactive_diagonal())) {
      stages_.clear();
    }
  } else {
    worker_.barrier();
    estimate_row_weights(a_, row_weights_, probe_.data());
  }

  // What a residual cannot lose is the left null space.
  const bool symmetric = traits_ && traits_->symmetric;
  const double* const active = equations.has_inactive_rows ? row_weights_.data() : nullptr;
  if (declared_) {
    declared_->restrict_to(active);
    declared_->check(a_, row_weights_.data(), options_.tolerances.rtol);
    equations.declared = &*declared_;
    if (symmetric || declared_->is_left_too(a_)) equations.left = &*declared_;
  } else if (symmetric && traits_->rows_sum_to_zero) {
    if (!constants_) constants_.emplace(sums_, a_.rows(), true, Vectors{});
    constants_->restrict_to(active);
    equations.left = &*constants_;
  }
  return equations;
}

bool WorkerSolver::replan(const Equations& equations) {
  if (assembly_) {
    if (loop_ == LoopMode::resident) residence_ = find_residence(worker_.device(), *traits_);
    if (!amg_pays_)
      amg_pays_ = amg_pays(*traits_, options_.expected_solves, residence_.has_value());
  }
  const bool is_definite = traits_ && traits_->may_be_definite();
  const std::vector<Recipe> recipes =
      plan(options_, traits_, a_.partition(), worker_.team_size(), amg_pays_.value_or(false));
  const bool same = !stages_.empty() && stages_.front().iteration && equations == equations_ &&
                    stages_.front().recipe == recipes.front() && was_definite_ == is_definite;
  was_definite_ = is_definite;
  equations_ = equations;
  stages_.resize(same ? 1 : 0);
  for (std::size_t k = stages_.size(); k < recipes.size(); ++k) stages_.push_back({recipes[k]});
  return !same;
}

std::unique_ptr<Preconditioner> WorkerSolver::make_preconditioner(const Recipe& recipe) {
  switch (recipe.precond) {
    case Precond::jacobi:
      return make_jacobi(*a_.matrix(), recipe.method == Method::minres);
    case Precond::block_jacobi:
      return make_block_jacobi(*a_.matrix(), options_.block_size);
    case Precond::chebyshev:
      return make_chebyshev(a_, sums_);
    case Precond::ilu:
      return make_ilu(*a_.matrix(), traits_->may_be_definite(), recipe.match);
    case Precond::amg:
      return make_amg(*a_.matrix(), *traits_, options_.amg,
                      {options_.block_size, options_.near_null_space.count, modes_.data()});
    case Precond::user:
      return make_from_function(a_, options_.preconditioner.apply);
    case Precond::none:
      break;
  }
  return make_identity(a_);
}

LoopMode WorkerSolver::loop_for(const Recipe& recipe) const {
  const bool resides = residence_ && recipe.method == Method::cg &&
                       (recipe.precond == Precond::jacobi || recipe.precond == Precond::none);
  return loop_ == LoopMode::resident && !resides ? LoopMode::while_node : loop_;
}

void WorkerSolver::build(Stage& stage) {
  if (stage.iteration) {
    stage.iteration.reset();
    stage = {stage.recipe};
    reused_ = Reused::nothing;
  }
  std::unique_ptr<Preconditioner> preconditioner = make_preconditioner(stage.recipe);
  const LoopMode loop = loop_for(stage.recipe);
  const auto method = [&](const System& system) {
    return loop == LoopMode::resident ? make_resident_cg(system, *residence_)
                                      : make_method(stage.recipe, system);
  };
  stage.iteration =
      std::make_unique<Iteration>(a_, *preconditioner, sums_, equations_, method, loop);
  stage.preconditioner = std::move(preconditioner);
  if (&stage == &stages_.front()) ++set_ups_;
}

// AMG that nobody asked for gives way where it does not fit.
void WorkerSolver::build_first() {
  if (!options_.precond && stages_.front().recipe.precond == Precond::amg) {
    const auto error = host_comm(worker_).attempt([&] { build(stages_.front()); });
    if (!error) return;
    if (error->kind() != ErrorKind::out_of_memory) throw Error(*error);
    warnings_.push_back(skipped(stages_.front().recipe, *error));
    stages_.erase(stages_.begin());
  }
  build(stages_.front());
}

std::optional<Error> WorkerSolver::build_within_solve(Stage& stage, const Progress* progress,
                                                      Report& report) {
  const auto start = Clock::now();
  std::optional<Error> error = host_comm(worker_).attempt(
      [&] { build(stage); }, progress != nullptr ? progress->stop : nullptr);
  report.seconds.setup += seconds_since(start);
  if (error) stage = {stage.recipe};
  return error;
}

bool WorkerSolver::watches_decay(const Stage& stage) const {
  return !options_.refresh && stage.amg() != nullptr && stage.decay.is_updated();
}

void WorkerSolver::update_values(View<const double> values) {
  assembly_->update_values(values);
  reused_ = std::min(reused_, Reused::pattern);
  const bool has_new_plan = replan(examine());
  Stage& first = stages_.front();
  if (has_new_plan || options_.refresh == Refresh::full ||
      (first.amg() != nullptr && !first.amg()->suits(*traits_)) ||
      (watches_decay(first) && first.decay.has_set_in())) {
    build_first();
  } else {
    options_.refresh == Refresh::keep ? first.preconditioner->stay_stale()
                                      : first.preconditioner->update();
    first.decay.note_update();
  }
  worker_.barrier();
}

SolverMemory WorkerSolver::memory() const {
  const Stage& first = stages_.front();
  return {first.recipe.method, first.recipe.precond, first.decay.counts()};
}

// The choice differs where the other solver had another team or other first values, or where AMG
// did not fit.
void WorkerSolver::recall_choice(const SolverMemory& memory) {
  const bool had_amg = memory.precond == Precond::amg;
  if (had_amg == (stages_.front().recipe.precond == Precond::amg)) return;
  amg_pays_ = had_amg;
  if (replan(equations_)) build_first();
}

void WorkerSolver::recall_decay(const SolverMemory& memory) {
  stages_.front().decay = Decay(memory.decay);
}

Request WorkerSolver::request_for(std::size_t stage, const Tolerances& tolerances,
                                  const Extras& extras) {
  const std::int64_t limit = tolerances.max_iterations;
  const bool has_successor = stage + 1 < stages_.size() && limit >= kGenerousLimit;
  // A recipe that has a successor must gain a digit in each tenth of the limit. Not so CG: its
  // error falls in every iteration, while its residual may rest until the very last.
  const bool is_cg = stages_[stage].recipe.needs_definite();
  const std::int64_t patience = is_cg ? limit : limit / (has_successor ? 10 : 2);
  return {.rtol = tolerances.rtol,
          .atol = tolerances.atol,
          .limits = {.max_iterations = limit,
                     .patience = std::max(patience, kGenerousLimit),
                     .gain = has_successor ? 0.1 : 0.99,
                     .row_spread = traits_ ? traits_->greatest_row / traits_->least_row : 1,
                     .fixed = extras.fixed_iterations},
          .minimises_error = is_cg,
          .prefer_best = !extras.fixed_iterations && (stage > 0 || (has_successor && !is_cg)),
          .monitor = {.history = history_.view()}};
}

void WorkerSolver::refuse_input(const double* b, const double* x) {
  for (const auto& [name, vector] :
       {std::pair("the right-hand side", b), {"the initial guess", x}}) {
    refuse_non_finite(worker_.queue(), View(vector, a_.rows()), a_.first_row(), name);
    worker_.barrier();
  }
  if (equations_.has_inactive_rows) {
    refuse_inactive_load(worker_.queue(), View(b, a_.rows()), row_weights_.data(), a_.first_row());
    worker_.barrier();
  }
  reject("the norm of the right-hand side overflows a double; scale the system");
}

// A hierarchy that has decayed too far is replaced in the midst of the solve.
Outcome WorkerSolver::run(Stage& stage, Request request, Progress* progress, Report& report) {
  const std::int64_t limit = request.limits.max_iterations;
  const bool on_trial = watches_decay(stage) && !request.limits.fixed;
  if (on_trial) request.limits.max_iterations = std::min(limit, stage.decay.most_iterations());
  worker_.barrier();
  Outcome outcome = stage.iteration->solve(request, progress);
  const std::int64_t spent = outcome.iterations;
  if (!on_trial || spent >= limit || !outcome.input_is_valid ||
      !worth_going_on(outcome, {.max_iterations = kGenerousLimit})) {
    stage.decay.note_solve(spent);
    return outcome;
  }
  const std::optional<Error> error = build_within_solve(stage, progress, report);
  if (error && !is_stop(*error)) throw Error(*error);
  if (error) {
    outcome.status = Status::stopped;
    return outcome;
  }
  View<double>& history = request.monitor.history;
  const std::size_t told = std::min<std::size_t>(spent, history.size());
  history = history.subview(told, history.size() - told);
  request.limits.max_iterations = limit - spent;
  outcome = stage.iteration->solve(request, progress);
  stage.decay.note_solve(outcome.iterations);
  outcome.iterations += spent;
  return outcome;
}

// Every solve starts with the first recipe, so that its bits do not depend on the solves before it.
Report WorkerSolver::solve(const double* b, double* x, const Tolerances& tolerances,
                           const Extras& extras) {
  check_tolerances(tolerances);
  if (!assembly_) replan(examine());
  if (!stages_.front().iteration) build_first();
  const auto longest =
      static_cast<std::size_t>(std::min(tolerances.max_iterations, kLongestHistory));
  if (options_.history && history_.size() < longest) history_ = {worker_.queue(), longest};

  Report report{.rows = a_.partition().rows(), .nonzeros = traits_ ? traits_->nonzeros : 0};
  report.warnings = std::exchange(warnings_, {});
  Outcome outcome;
  bool indefinite = false;
  for (std::size_t k = 0; k < stages_.size(); ++k) {
    Stage& stage = stages_[k];
    if (indefinite && stage.recipe.needs_definite()) continue;
    if (!stage.iteration) {
      const std::optional<Error> error = build_within_solve(stage, extras.progress, report);
      if (error && is_stop(*error)) {
        outcome.status = Status::stopped;
        break;
      }
      if (error) {
        report.warnings.push_back(skipped(stage.recipe, *error));
        continue;
      }
    }
    Request request = request_for(k, tolerances, extras);
    request.b = b;
    request.x = x;
    outcome = run(stage, request, extras.progress, report);
    report.loop = loop_for(stage.recipe);
    report.amg = stage.amg() != nullptr ? std::optional(stage.amg()->hierarchy()) : std::nullopt;
    if (!outcome.input_is_valid) refuse_input(b, x);
    report.attempts.push_back({stage.recipe.method, stage.recipe.precond, outcome.status,
                               outcome.iterations, outcome.relative_residual});
    report.iterations += outcome.iterations;
    const std::vector<double> history =
        options_.history ? worker_.queue().read(history_.view().subview(
                               0, std::min<std::size_t>(outcome.iterations, history_.size())))
                         : std::vector<double>{};
    report.history.insert(report.history.end(), history.begin(), history.end());
    indefinite |= outcome.status == Status::indefinite;
    if (extras.fixed_iterations || !worth_going_on(outcome, tolerances)) break;
  }

  report.reused = std::exchange(reused_, Reused::everything);
  report.status = outcome.status;
  report.relative_residual = outcome.relative_residual;
  report.scaled_residual = outcome.scaled_residual;
  report.null_space_share = outcome.null_space_share;
  report.method = report.attempts.back().method;
  report.preconditioner = report.attempts.back().preconditioner;
  if (!extras.fixed_iterations && outcome.status != Status::stopped)
    advise(report, outcome, traits_, declared_.has_value());
  return report;
}

}  // namespace rondo::detail

#include "solver/worker_solver.hpp"

#include <algorithm>

#include "comm/host_comm.hpp"
#include "krylov/resident_cg.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"
#include "solver/advice.hpp"

namespace rondo::detail {
namespace {

// A limit this high that is used up counts as stagnation; a lower one is a budget.
constexpr std::int64_t kGenerousLimit = 1000;
constexpr double kRoundingResidual = 1e-13;
constexpr std::int64_t kLongestHistory = 10'000'000;

/// Whether another method could do better.
bool worth_going_on(const Outcome& outcome, std::int64_t limit) {
  if (is_success(outcome.status) || outcome.status == Status::stopped) return false;
  if (is_inconsistent(outcome) || outcome.uncertainty > 0) return false;
  if (outcome.status == Status::max_iterations) return limit >= kGenerousLimit;
  return !(std::max(outcome.relative_residual, outcome.scaled_residual) <= kRoundingResidual);
}

// A hierarchy that follows new values decays. Its iterations are compared with those that it needed
// for its own values.

void note_solve(IterationCounts& counts, std::int64_t iterations) {
  if (!counts.updated || counts.fresh == 0) counts.fresh = std::max(counts.fresh, iterations);
  counts.last = iterations;
}

/// The next new values should get a set-up of their own.
bool has_decayed(const IterationCounts& counts) {
  return counts.last > counts.fresh + counts.fresh / 2 + 2;
}

/// A solve that gets this far has lost more than a set-up costs, and should stop for one.
std::int64_t most_iterations(const IterationCounts& counts) {
  constexpr std::int64_t kIterationsASetUp = 25;
  return 2 * counts.fresh + kIterationsASetUp;
}

}  // namespace

WorkerSolver::WorkerSolver(const SolverOptions& options, LoopMode loop, const TeamInfo& team,
                           std::unique_ptr<Assembly> assembly, std::unique_ptr<Operator> a,
                           LinearSystem::Vectors null_vectors, RawHints hints)
    : options_(options),
      loop_(loop),
      system_(options_, std::move(assembly), std::move(a), std::move(null_vectors),
              std::move(hints)),
      worker_(system_.a().worker()),
      costs_(options.reproducible ? TeamCosts{} : costs_of(worker_, team)) {
  options_.block_size = system_.hints().unknowns.block_size;
  if (const auto& warning = system_.hints().warning) warnings_.push_back(*warning);
  replan(false);
  first();
}

void WorkerSolver::replan(bool may_keep) {
  const std::optional<MatrixTraits>& traits = system_.traits();
  if (traits && !amg_pays_) {
    const bool resides = loop_ == LoopMode::resident && find_residence(worker_.device(), *traits);
    amg_pays_ = amg_pays(*traits, options_.expected_solves, resides, costs_);
  }
  if (!may_keep) structure_ = options_.precond ? Structure{} : structure_of(system_.problem());
  const std::vector<Recipe> recipes = plan(options_, traits, a().partition(), worker_.team_size(),
                                           amg_pays_.value_or(false), structure_);
  const bool keeps =
      may_keep && !candidates_.empty() && candidates_.front().recipe == recipes.front();
  candidates_.resize(keeps ? 1 : 0);
  for (std::size_t k = candidates_.size(); k < recipes.size(); ++k)
    candidates_.push_back({recipes[k]});
}

void WorkerSolver::set_up(Candidate& candidate) {
  candidate = {candidate.recipe, tree_of(candidate.recipe, options_)};
  candidate.iteration =
      std::make_unique<Iteration>(system_.problem(), candidate.tree, system_.equations(), loop_);
  if (&candidate == &candidates_.front()) ++set_ups_;
}

// AMG that nobody asked for gives way where it does not fit, and a block preconditioner also where
// the matrix is not what it seemed.
WorkerSolver::Candidate& WorkerSolver::first() {
  if (candidates_.front().iteration) return candidates_.front();
  while (!options_.precond && is_multilevel(candidates_.front().recipe.precond)) {
    const Recipe recipe = candidates_.front().recipe;
    const auto error = host_comm(worker_).attempt([&] { set_up(candidates_.front()); });
    if (!error) return candidates_.front();
    const bool is_unsuited =
        recipe.precond != Precond::amg && error->kind() == ErrorKind::invalid_input;
    if (error->kind() != ErrorKind::out_of_memory && !is_unsuited) throw Error(*error);
    warnings_.push_back(skipped(recipe, *error));
    std::erase_if(candidates_,
                  [&](const auto& one) { return one.recipe.precond == recipe.precond; });
  }
  set_up(candidates_.front());
  return candidates_.front();
}

std::optional<Error> WorkerSolver::set_up_within_solve(Candidate& candidate,
                                                       const Progress* progress, Report& report) {
  const auto start = Clock::now();
  std::optional<Error> error = host_comm(worker_).attempt(
      [&] { set_up(candidate); }, progress != nullptr ? progress->stop : nullptr);
  report.seconds.setup += seconds_since(start);
  if (error) candidate.iteration.reset();
  return error;
}

bool WorkerSolver::watches_decay(const Candidate& candidate) const {
  return !options_.refresh && candidate.counts.updated &&
         candidate.iteration->preconditioner().hierarchy() != nullptr;
}

// The candidates are set aside meanwhile, so that none outlives an error with numbers half new.
void WorkerSolver::update_values(View<const double> values) {
  std::vector<Candidate> old = std::exchange(candidates_, {});
  const bool is_alike = system_.update_values(values);
  candidates_ = std::move(old);
  const Candidate* const kept = candidates_.empty() ? nullptr : candidates_.data();
  const bool follows = options_.refresh != Refresh::full && kept != nullptr && kept->iteration &&
                       kept->iteration->preconditioner().can_update() &&
                       !(watches_decay(*kept) && has_decayed(kept->counts));
  reused_ = std::min(reused_, follows ? Reused::pattern : Reused::nothing);
  replan(is_alike && follows);
  if (Candidate& front = candidates_.front(); front.iteration) {
    Operator& m = front.iteration->preconditioner();
    options_.refresh == Refresh::keep ? m.stay_stale() : m.update();
    front.counts.updated = true;
  }
  first();
  worker_.barrier();
}

void WorkerSolver::apply_preconditioner(const double* r, double* z) {
  Candidate& candidate = first();
  if (!properties_of({candidate.tree, "precond"}).linear)
    reject("a preconditioner with an inner Krylov method is no fixed linear map; use richardson");
  refuse_non_finite(worker_.queue(), View(r, a().rows()), a().first_row(), "r");
  worker_.barrier();
  candidate.iteration->precondition(r, z);
}

SolverMemory WorkerSolver::memory() const {
  if (candidates_.empty())
    reject("the last update_values failed; give the solver good values first");
  const Candidate& front = candidates_.front();
  return {front.recipe.method, front.recipe.precond, front.counts, set_ups_};
}

// The choice differs where the other solver had another team or other first values, or where AMG
// did not fit.
void WorkerSolver::recall_choice(const SolverMemory& memory) {
  if (memory.precond == this->memory().precond) return;
  amg_pays_ = memory.precond == Precond::amg;
  if (!is_multilevel(memory.precond)) structure_ = {};
  replan(true);
  first();
}

void WorkerSolver::recall_counts(const SolverMemory& memory) { first().counts = memory.counts; }

Request WorkerSolver::request_for(std::size_t place, const Tolerances& tolerances) {
  const std::int64_t limit = tolerances.max_iterations;
  const bool fixed = tolerances.fixed_iterations;
  const bool has_successor = place + 1 < candidates_.size() && limit >= kGenerousLimit;
  // A recipe that has a successor must gain a digit in each tenth of the limit. Not so CG: its
  // error falls in every iteration, while its residual may rest until the very last. Nor MINRES
  // on waves, where it rests until the eigenvalues near zero have been found.
  const Recipe& recipe = candidates_[place].recipe;
  const bool is_cg = recipe.needs_definite();
  const bool is_for_waves = recipe.method == Method::minres && recipe.precond == Precond::chebyshev;
  const std::int64_t patience = is_cg || is_for_waves ? limit : limit / (has_successor ? 10 : 2);
  const std::optional<MatrixTraits>& traits = system_.traits();
  return {.rtol = tolerances.rtol,
          .atol = tolerances.atol,
          .limits = {.max_iterations = limit,
                     .patience = std::max(patience, kGenerousLimit),
                     .gain = has_successor ? 0.1 : 0.99,
                     .row_spread = traits ? traits->greatest_row / traits->least_row : 1,
                     .fixed = fixed},
          .minimises_error = is_cg,
          .prefer_best = !fixed && (place > 0 || (has_successor && !is_cg)),
          .monitor = {.history = history_.view()}};
}

// A hierarchy that has decayed too far is replaced in the midst of the solve.
Outcome WorkerSolver::run(Candidate& candidate, Request request, Progress* progress,
                          Report& report) {
  const std::int64_t limit = request.limits.max_iterations;
  const bool on_trial = watches_decay(candidate) && !request.limits.fixed;
  if (on_trial) request.limits.max_iterations = std::min(limit, most_iterations(candidate.counts));
  worker_.barrier();
  Outcome outcome = candidate.iteration->solve(request, progress);
  if (!outcome.input_is_valid) system_.refuse(request.b, request.x);
  const std::int64_t spent = outcome.iterations;
  if (!on_trial || spent >= limit || !worth_going_on(outcome, kGenerousLimit)) {
    note_solve(candidate.counts, spent);
    return outcome;
  }
  reused_ = Reused::nothing;
  if (const std::optional<Error> error = set_up_within_solve(candidate, progress, report)) {
    if (!is_stop(*error)) throw Error(*error);
    outcome.status = Status::stopped;
    return outcome;
  }
  View<double>& history = request.monitor.history;
  const std::size_t told = std::min<std::size_t>(spent, history.size());
  history = history.subview(told, history.size() - told);
  request.limits.max_iterations = limit - spent;
  outcome = candidate.iteration->solve(request, progress);
  note_solve(candidate.counts, outcome.iterations);
  outcome.iterations += spent;
  return outcome;
}

void WorkerSolver::add_attempt(const Candidate& candidate, const Outcome& outcome, Report& report) {
  report.method = candidate.recipe.method;
  report.preconditioner = candidate.recipe.precond;
  report.solver = candidate.tree;
  report.attempts.push_back({report.method, report.preconditioner, outcome.status,
                             outcome.iterations, outcome.relative_residual});
  report.iterations += outcome.iterations;
  report.relative_residual = outcome.relative_residual;
  report.scaled_residual = outcome.scaled_residual;
  report.null_space_share = outcome.null_space_share;
  if (options_.history) {
    const std::vector<double> history = worker_.queue().read(
        history_.view().subview(0, std::min<std::size_t>(outcome.iterations, history_.size())));
    report.history.insert(report.history.end(), history.begin(), history.end());
  }
  if (!candidate.iteration) return;  // A stop has cut its new set-up short.
  const AmgHierarchy* const amg = candidate.iteration->preconditioner().hierarchy();
  report.amg = amg != nullptr ? std::optional(*amg) : std::nullopt;
}

// Every solve starts with the first recipe, so that its bits do not depend on the solves before it.
Report WorkerSolver::solve(const double* b, double* x, const Tolerances& tolerances,
                           Progress* progress) {
  if (!system_.prepare_for_solve()) replan(false);
  first();
  const auto longest =
      static_cast<std::size_t>(std::min(tolerances.max_iterations, kLongestHistory));
  if (options_.history && history_.size() < longest) history_ = {worker_.queue(), longest};

  const std::optional<MatrixTraits>& traits = system_.traits();
  Report report{.rows = a().partition().rows(), .nonzeros = traits ? traits->nonzeros : 0};
  report.warnings = std::exchange(warnings_, {});
  Outcome outcome;
  bool indefinite = false;
  for (std::size_t k = 0; k < candidates_.size() && outcome.status != Status::stopped; ++k) {
    Candidate& candidate = candidates_[k];
    if (indefinite && candidate.recipe.needs_definite()) continue;
    const std::optional<Error> error =
        candidate.iteration ? std::nullopt : set_up_within_solve(candidate, progress, report);
    if (error) {
      if (is_stop(*error)) outcome.status = Status::stopped;
      if (!is_stop(*error)) report.warnings.push_back(skipped(candidate.recipe, *error));
      continue;
    }
    Request request = request_for(k, tolerances);
    request.b = b;
    request.x = x;
    report.loop = candidate.iteration->loop();
    outcome = run(candidate, request, progress, report);
    add_attempt(candidate, outcome, report);
    indefinite |= outcome.status == Status::indefinite;
    if (tolerances.fixed_iterations || !worth_going_on(outcome, tolerances.max_iterations)) break;
  }

  report.reused = std::exchange(reused_, Reused::everything);
  report.status = outcome.status;
  if (!tolerances.fixed_iterations && outcome.status != Status::stopped)
    advise(report, outcome, traits, system_.equations().declared != nullptr);
  if (report.preconditioner == Precond::amg)
    advise_on_modes(report, traits.value(), system_.hints().unknowns);
  return report;
}

}  // namespace rondo::detail

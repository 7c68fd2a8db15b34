#include "solver/worker_solver.hpp"

#include <algorithm>

#include "comm/host_comm.hpp"
#include "krylov/resident_cg.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"
#include "solver/advice.hpp"
#include "solver/attempts.hpp"
#include "solver/staleness.hpp"
#include "solver/transposed_candidate.hpp"

namespace rondo::detail {
namespace {

constexpr std::int64_t kLongestHistory = 10'000'000;

/// The places of the recipes that have this method and preconditioner.
std::vector<std::size_t> variants(const Contest& contest, Method method, Precond precond) {
  std::vector<std::size_t> places;
  for (std::size_t k = 0; k < contest.size(); ++k) {
    if (contest.recipe(k).method == method && contest.recipe(k).precond == precond)
      places.push_back(k);
  }
  return places;
}

/// What nobody asked for gives way where it does not fit, and what is made for one kind of matrix
/// also where this is not what it seemed.
bool may_skip(const Recipe& recipe, const Error& error) {
  if (recipe.tier == Tier::diagonal || error.kind() == ErrorKind::failure) return false;
  return error.kind() == ErrorKind::out_of_memory || recipe.tier >= Tier::blocks;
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
      machine_(machine_of(worker_, team, options.reproducible)) {
  options_.block_size = system_.hints().unknowns.block_size;
  if (const auto& warning = system_.hints().warning) warnings_.push_back(*warning);
  // One solve needs no guess for a second.
  for (EarlierSolutions* const earlier : {&earlier_, &earlier_transposed_}) {
    earlier->keep_at_most(options_.remember);
    earlier->resume({.rest = options_.expected_solves == 1 ? 2 : 0});
  }
  replan(false);
  chosen();
}

void WorkerSolver::replan(bool may_keep) {
  const std::optional<MatrixTraits>& traits = system_.traits();
  if (!may_keep && !options_.precond) blocks_ = blocks_for(system_.problem());
  machine_.resides =
      traits && loop_ == LoopMode::resident && find_residence(worker_.device(), *traits);
  const std::vector<Recipe> recipes =
      plan(options_, traits, a().partition(), worker_.team_size(), blocks_);
  const auto same = choice_ ? std::ranges::find(recipes, contest_.recipe(*choice_)) : recipes.end();
  choice_ = same != recipes.end() ? std::optional(same - recipes.begin()) : std::nullopt;
  contest_ = {recipes, traits, machine_, options_.expected_solves};
  if (!may_keep || !choice_) chosen_.reset();
}

std::optional<std::size_t> WorkerSolver::first_of(const Contest& contest) const {
  return options_.only_preconditions ? contest.sturdiest() : contest.cheapest();
}

Candidate& WorkerSolver::chosen() {
  for (Contest contest = contest_; !chosen_;) {
    if (!choice_) chosen_iterations_ = 0;
    const std::size_t k = choice_ ? *choice_ : first_of(contest).value();
    const auto error = host_comm(worker_).attempt([&] {
      if (!choice_ && contest.analyse(k, system_.problem())) return;
      chosen_.emplace(contest.recipe(k), options_, system_, loop_, contest.analysis());
    });
    if (error) {
      chosen_.reset();
      if (options_.precond || !may_skip(contest.recipe(k), *error)) throw Error(*error);
      warnings_.push_back(skipped(contest.recipe(k), *error));
      for (std::size_t other = 0; other < contest.size(); ++other) {
        if (contest.recipe(other).precond != contest.recipe(k).precond) continue;
        contest.drop(other);
        contest_.drop(other);
      }
      if (!contest.cheapest()) throw Error(*error);
    }
    choice_ = chosen_ ? std::optional(k) : std::nullopt;
    if (!chosen_) continue;
    ++set_ups_;
    note_fresh(staleness_, system_.traits());
  }
  return *chosen_;
}

// The set-up is put aside meanwhile, so that it does not outlive an error with numbers half new.
void WorkerSolver::update_values(View<const double> values, std::optional<bool> stays) {
  const std::unique_ptr<LinearSystem, void (*)(LinearSystem*)> lent(
      &system_, [](LinearSystem* system) { system->compact(); });
  std::optional<Candidate> old = std::exchange(chosen_, {});
  const bool had_signs = system_.equations().has_negated_rows;
  earlier_.note_new_values();
  earlier_transposed_.note_new_values();
  const bool is_alike = system_.update_values(values);
  transposed_.note_new_values();
  // The signs are part of the transposed system's unknowns.
  if (had_signs || system_.equations().has_negated_rows) earlier_transposed_.forget();
  applications_ = 0;
  chosen_ = std::move(old);
  const bool follows = options_.refresh != Refresh::full && chosen_ &&
                       chosen_->iteration->preconditioner().can_update() &&
                       (options_.refresh || !chosen_->has_decayed());
  reused_ = std::min(reused_, follows ? Reused::pattern : Reused::nothing);
  replan(is_alike && follows);
  if (chosen_) {
    if (options_.refresh && !stays) stays = options_.refresh == Refresh::keep;
    if (!stays) stays = chosen_->has_hierarchy() && may_stay_stale(staleness_, *system_.traits());
    chosen_->update(*stays);
    *stays ? void(++staleness_.age) : note_fresh(staleness_, system_.traits());
  }
  drop_unless_updated();
  worker_.barrier();
}

void WorkerSolver::drop_unless_updated() {
  if (chosen_ && !chosen_->iteration->preconditioner().can_update()) {
    chosen_.reset();
    reused_ = Reused::nothing;
  }
  chosen();
}

void WorkerSolver::refresh_if_stale() {
  if (!chosen_ || options_.refresh || staleness_.age == 0) return;
  std::optional<Candidate> old = std::exchange(chosen_, {});
  old->refresh(system_);
  chosen_ = std::move(old);
  note_fresh(staleness_, system_.traits());
  reused_ = std::min(reused_, Reused::pattern);
  drop_unless_updated();
  system_.compact();
}

// The caller's iterations are not seen, so nothing would tell when stale levels cost too many.
void WorkerSolver::apply_preconditioner(const double* r, double* z, bool transposed) {
  refresh_if_stale();
  Candidate& candidate = chosen();
  if (!properties_of({candidate.tree, "precond"}).linear)
    reject("a preconditioner with an inner Krylov method is no fixed linear map; use richardson");
  refuse_non_finite(worker_.queue(), View(r, a().rows()), a().first_row(), "r");
  worker_.barrier();
  if (options_.only_preconditions) candidate.note_solve(++applications_);
  if (!transposed || system_.is_symmetric()) return candidate.iteration->precondition(r, z);
  Iteration& iteration = *chosen_transposed().iteration;
  iteration.precondition(r, transposed_.unknowns_for(z));
  transposed_.store_unknowns(z);
}

Candidate& WorkerSolver::chosen_transposed() {
  if (transposed_.is_current() && chosen().transposed.is_current)
    return *chosen().transposed.candidate;
  const auto error = host_comm(worker_).attempt([&] {
    transposed_.prepare();
    if (!can_transpose(chosen(), transposed_)) {
      chosen_.reset();
      reused_ = Reused::nothing;
    }
    transpose(chosen(), transposed_, options_, loop_);
    worker_.queue().synchronize();
  });
  if (!error) return *chosen().transposed.candidate;
  chosen_.reset();
  transposed_.reset();
  throw Error(*error);
}

SolverMemory WorkerSolver::memory() const {
  if (!choice_) reject("the solver is not set up: its last set-up failed, or was stopped");
  const Recipe& recipe = contest_.recipe(*choice_);
  const std::vector<std::size_t> places = variants(contest_, recipe.method, recipe.precond);
  return {recipe.method,
          recipe.precond,
          chosen_ ? chosen_->counts : IterationCounts{},
          set_ups_,
          static_cast<int>(std::ranges::find(places, *choice_) - places.begin()),
          chosen_iterations_,
          chosen_ && chosen_->transposed.has_own_parts,
          staleness_,
          earlier_.memory(),
          earlier_transposed_.memory()};
}

// A choice that this solver lacks, as a build without `direct` may, is made anew.
void WorkerSolver::recall_choice(const SolverMemory& memory) {
  const std::vector<std::size_t> places = variants(contest_, memory.method, memory.precond);
  const auto variant = static_cast<std::size_t>(memory.variant);
  if (variant >= places.size() || places[variant] == choice_) return;
  move_to(places[variant], std::exchange(chosen_, {}));
  chosen();
}

void WorkerSolver::recall_transposed_parts(const SolverMemory& memory) {
  if (!memory.has_transposed_parts) return void(chosen().transposed = {});
  chosen_transposed();
}

void WorkerSolver::recall_counts(const SolverMemory& memory) {
  chosen().counts = memory.counts;
  chosen_iterations_ = memory.chosen_iterations;
  staleness_ = memory.staleness;
  earlier_.resume(memory.guess);
  earlier_transposed_.resume(memory.transposed_guess);
}

void WorkerSolver::recall_solution(double* x, bool is_transposed) {
  EarlierSolutions& earlier = is_transposed ? earlier_transposed_ : earlier_;
  refuse_non_finite(worker_.queue(), View(x, a().rows()), a().first_row(), "x");
  if (!is_transposed || system_.is_symmetric()) return earlier.recall(system_.guessed(), x);
  transposed_.prepare();
  earlier.recall(transposed_.system().guessed(), transposed_.unknowns_for(x));
}

std::size_t WorkerSolver::history_size(const Tolerances& tolerances) const {
  return options_.history ? std::min(tolerances.max_iterations, kLongestHistory) : 0;
}

Report WorkerSolver::solve(const double* b, double* x, const Tolerances& tolerances,
                           Progress* progress) {
  return solve_from(tolerances.transpose ? &earlier_transposed_ : &earlier_, b, x, tolerances,
                    progress);
}

// The choice is not questioned again until it needs twice the iterations with which it won.
Report WorkerSolver::solve_from(EarlierSolutions* earlier, const double* b, double* x,
                                const Tolerances& tolerances, Progress* progress) {
  if (!system_.prepare_for_solve()) replan(false);
  const auto start = Clock::now();
  const bool refreshes = tolerances.fixed_iterations && staleness_.age > 0;
  if (refreshes) refresh_if_stale();  // Stale levels would cost digits, which nobody counts.
  const double refreshing = refreshes ? seconds_since(start) : 0;
  chosen();
  system_.compact();
  const std::size_t longest = history_size(tolerances);
  if (history_.size() < longest) history_ = {worker_.queue(), longest};

  Attempts attempts({options_, system_, loop_, history_.view(), transposed_, staleness_}, contest_,
                    choice_.value(), chosen_, tolerances, progress);
  const int age = staleness_.age;
  Report report = attempts.run(b, x, 2 * chosen_iterations_, earlier);
  if (staleness_.age != age) reused_ = std::min(reused_, Reused::pattern);
  report.seconds.setup += refreshing;
  adopt(attempts);
  complete(report);
  return report;
}

Report WorkerSolver::stopped_report(const Tolerances& tolerances) {
  std::optional<Candidate> none;
  Report report =
      Attempts({options_, system_, loop_, {}, transposed_, staleness_}, contest_,
               choice_ ? *choice_ : first_of(contest_).value(), none, tolerances, nullptr)
          .give_up();
  complete(report);
  return report;
}

void WorkerSolver::adopt(Attempts& attempts) {
  const std::int64_t trial = 2 * chosen_iterations_;
  const std::optional<std::size_t> winner = attempts.winner();
  const bool has_new_choice = winner && winner != choice_;
  if (winner && (has_new_choice || attempts.iterations_of(*winner) > trial))
    chosen_iterations_ = attempts.iterations_of(*winner);
  if (has_new_choice) {
    choice_ = winner;
    chosen_ = attempts.take_winner();
    note_fresh(staleness_, system_.traits());
  }
  if (has_new_choice || attempts.has_renewed_choice()) {
    ++set_ups_;
    reused_ = Reused::nothing;
  }
}

void WorkerSolver::complete(Report& report) {
  const std::optional<MatrixTraits>& traits = system_.traits();
  report.rows = a().partition().rows();
  report.nonzeros = traits ? traits->nonzeros : 0;
  report.reused = std::exchange(reused_, Reused::everything);
  report.warnings.insert(report.warnings.begin(), warnings_.begin(), warnings_.end());
  warnings_.clear();
}

}  // namespace rondo::detail

#include "solver/attempts.hpp"

#include <algorithm>
#include <cmath>

#include "comm/host_comm.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"
#include "solver/advice.hpp"
#include "solver/staleness.hpp"
#include "solver/transposed_candidate.hpp"

namespace rondo::detail {
namespace {

// A limit this high holds for each recipe; a lower one is a budget for the whole solve.
constexpr std::int64_t kGenerousLimit = 1000;
constexpr double kRoundingResidual = 1e-13;

/// Whether another method could do better.
bool worth_going_on(const Outcome& outcome, std::int64_t limit) {
  if (is_success(outcome.status) || outcome.status == Status::stopped) return false;
  if (outcome.status == Status::too_slow) return true;
  if (is_inconsistent(outcome) || outcome.uncertainty > 0) return false;
  if (outcome.status == Status::max_iterations) return limit >= kGenerousLimit;
  return !(std::max(outcome.relative_residual, outcome.scaled_residual) <= kRoundingResidual);
}

}  // namespace

const std::atomic<int>& stop_flag_of(const Progress* progress) {
  static const std::atomic<int> never = 0;
  return progress != nullptr && progress->stop != nullptr ? *progress->stop : never;
}

Attempts::Attempts(const Solver& solver, Contest contest, std::size_t first,
                   std::optional<Candidate>& chosen, const Tolerances& tolerances,
                   Progress* progress)
    : solver_(solver),
      contest_(std::move(contest)),
      first_(first),
      chosen_(chosen),
      tolerances_(tolerances),
      progress_(progress),
      transposes_(tolerances.transpose && !solver.system.is_symmetric()),
      runners_(contest_.size()) {}

Report Attempts::run(const double* b, double* x, std::int64_t trial, EarlierSolutions* earlier) {
  std::size_t last = first_;
  const std::optional<std::size_t> start = transposes_ ? start_transposed() : first_;
  double* const unknowns = transposes_ && start ? solver_.transposed.unknowns_for(x) : x;
  if (!start || tolerances_.fixed_iterations || tolerances_.max_iterations == 0) earlier = nullptr;
  earlier_ = earlier;
  if (earlier != nullptr) guess_ = earlier->improve(solved().guessed(), b, unknowns, tolerances_);
  for (std::optional<std::size_t> k = start; k; k = go_on_after(last) ? next() : std::nullopt) {
    last = *k;
    Request request = request_for(last);
    request.b = b;
    request.x = unknowns;
    const bool is_start = report_.attempts.empty() && last == first_;
    if (is_start) request.watch.budget.trial = trial;
    const bool on_trial = together_.outcome ? together_.was_on_trial : is_on_trial();
    is_start&& on_trial ? run_on_trial(request) : run_once(last, request);
  }
  if (earlier != nullptr) settle(*earlier, guess_, unknowns);
  if (unknowns != x) solver_.transposed.store_unknowns(x);
  conclude(last);
  return std::move(report_);
}

Report Attempts::give_up() {
  outcome_.status = Status::stopped;
  conclude(first_);
  return std::move(report_);
}

std::optional<Error> Attempts::set_up(const std::function<void()>& work) {
  const auto start = Clock::now();
  std::optional<Error> error =
      host_comm(solver_.system.a().worker()).attempt(work, &stop_flag_of(progress_));
  solver_.system.compact();
  report_.seconds.setup += seconds_since(start);
  if (error && is_stop(*error)) outcome_.status = Status::stopped;
  return error;
}

std::optional<std::size_t> Attempts::start_transposed() {
  TransposedSystem& system = solver_.transposed;
  if (system.is_current() && chosen_->transposed.is_current) return first_;
  if (const std::optional<Error> error = set_up([&] { system.prepare(); })) {
    chosen_->transposed = {};
    system.reset();
    if (!is_stop(*error)) throw Error(*error);
    return {};
  }
  has_renewed_choice_ = !can_transpose(*chosen_, system);
  if (has_renewed_choice_) note_fresh(solver_.staleness, solver_.system.traits());
  const std::optional<Error> error = set_up([&] {
    if (has_renewed_choice_)
      chosen_.emplace(contest_.recipe(first_), solver_.options, solver_.system, solver_.loop);
    transpose_if_needed(*chosen_);
  });
  if (!error) return first_;
  has_renewed_choice_ ? chosen_.reset() : void(chosen_->transposed = {});
  if (is_stop(*error)) return {};
  if (solver_.options.precond) throw Error(*error);
  report_.warnings.push_back(skipped(contest_.recipe(first_), *error));
  contest_.drop(first_);
  const std::optional<std::size_t> other = next();
  if (!other && outcome_.status != Status::stopped) throw Error(*error);
  return other;
}

void Attempts::transpose_if_needed(Candidate& one) const {
  if (!transposes_) return;
  transpose(one, solver_.transposed, solver_.options, solver_.loop);
  solver_.system.a().queue().synchronize();
}

std::optional<std::size_t> Attempts::next() {
  if (const auto heir = std::exchange(together_.heir, {}); heir && candidate(*heir)) return heir;
  while (const std::optional<std::size_t> k = contest_.cheapest()) {
    std::optional<Candidate>& one = candidate(*k);
    if (one) return k;
    const std::optional<Error> error = set_up([&] {
      if (contest_.analyse(*k, solver_.system.problem())) return;
      one.emplace(contest_.recipe(*k), solver_.options, solver_.system, solver_.loop,
                  contest_.analysis());
      transpose_if_needed(*one);
    });
    if (!error) continue;
    one.reset();
    if (is_stop(*error)) break;
    report_.warnings.push_back(skipped(contest_.recipe(*k), *error));
    contest_.drop(*k);
  }
  return {};
}

std::int64_t Attempts::iterations_left(std::size_t k) const {
  const std::int64_t limit = tolerances_.max_iterations;
  return limit - (limit < kGenerousLimit ? report_.iterations : runners_[k].iterations);
}

Request Attempts::request_for(std::size_t k) const {
  const std::int64_t limit = tolerances_.max_iterations;
  const bool fixed = tolerances_.fixed_iterations;
  const bool has_successor = contest_.has_others(k) && limit >= kGenerousLimit;
  // A recipe that has a successor must gain a digit in each tenth of the limit. Not so one that is
  // sure: its residual may rest until the very last.
  const bool is_cg = contest_.recipe(k).needs_definite();
  const bool may_rest = is_cg || (has_successor && contest_.is_sure(k));
  const std::int64_t patience = may_rest ? limit : limit / (has_successor ? 10 : 2);
  const std::optional<MatrixTraits>& traits = solved().traits();
  // Another's x is worth more than this one's directions once it is two digits better.
  const std::optional<double>& paused_at = runners_[k].paused_at;
  Request request{.rtol = tolerances_.rtol,
                  .atol = tolerances_.atol,
                  .limits = {.max_iterations = iterations_left(k),
                             .patience = std::max(patience, kGenerousLimit),
                             .gain = has_successor ? 0.1 : 0.99,
                             .row_spread = traits ? traits->greatest_row / traits->least_row : 1,
                             .fixed = fixed},
                  .minimises_error = is_cg,
                  .prefer_best = !fixed && (last_.has_value() || (has_successor && !is_cg)),
                  .monitor = {.history = solver_.history},
                  .watch = contest_.watch_for(k),
                  .continues = paused_at && outcome_.relative_residual > 0.01 * *paused_at,
                  .relative_residual = outcome_.relative_residual,
                  .scaled_residual = outcome_.scaled_residual};
  if (fixed) request.watch.budget = {};
  return request;
}

void Attempts::run_once(std::size_t k, const Request& request) {
  Candidate& one = running(k);
  solver_.system.a().worker().barrier();
  const std::optional<Outcome> given =
      k == first_ ? std::exchange(together_.outcome, {}) : std::nullopt;
  if (!given) together_.column = nullptr;
  outcome_ = given ? *given : run_from_guess(*one.iteration, request);
  if (!outcome_.input_is_valid) solved().refuse(request.b, request.x);
  if (k == first_ && !request.continues && !request.limits.fixed)
    note_run(solver_.staleness, outcome_, contest_.price(k).iterations_a_refresh());
  report_.loop = one.iteration->loop();
  report_.solver = one.tree;
  const AmgHierarchy* const amg = one.iteration->preconditioner().hierarchy();
  report_.amg = amg != nullptr ? std::optional(*amg) : std::nullopt;
  report_run(k);
}

void Attempts::report_run(std::size_t k) {
  runners_[k].iterations += outcome_.iterations;
  if (!last_) report_.initial_residual = outcome_.initial_residual;
  if (std::exchange(last_, k) != k)
    report_.attempts.push_back({contest_.recipe(k).method, contest_.recipe(k).precond});
  Attempt& attempt = report_.attempts.back();
  attempt.status = outcome_.status;
  attempt.iterations += outcome_.iterations;
  attempt.relative_residual = outcome_.relative_residual;
  report_.iterations += outcome_.iterations;
  if (!solver_.options.history) return;
  const std::size_t told = std::min<std::size_t>(outcome_.iterations, solver_.history.size());
  const std::vector<double> history =
      solver_.system.a().queue().read(solver_.history.subview(0, told));
  report_.history.insert(report_.history.end(), history.begin(), history.end());
}

bool Attempts::could_go_on() const {
  return iterations_left(first_) > 0 && worth_going_on(outcome_, kGenerousLimit);
}

// Where rows differ in size, another method might still mend the light ones; not so after a
// factorisation, whose dropped equations also take up the rounding of all the others.
bool Attempts::has_reached_rounding(std::size_t k) {
  constexpr double kRowsAlike = 100;
  const std::optional<MatrixTraits>& traits = solved().traits();
  if (!traits || outcome_.status == Status::too_slow || outcome_.status == Status::max_iterations)
    return false;
  const double spread = null_pivots(k) > 0 ? std::sqrt(traits->rows) : 1;
  return outcome_.relative_residual <= spread * outcome_.rounding &&
         (contest_.recipe(k).precond == part_named("direct") ||
          traits->greatest_row <= kRowsAlike * traits->least_row);
}

GlobalIndex Attempts::null_pivots(std::size_t k) {
  const bool is_factored = candidate(k) && contest_.recipe(k).precond == part_named("direct");
  return is_factored ? running(k).iteration->preconditioner().deficiency() : 0;
}

bool Attempts::go_on_after(std::size_t k) {
  if (tolerances_.fixed_iterations || outcome_.status == Status::stopped) return false;
  const bool is_open = worth_going_on(outcome_, tolerances_.max_iterations);
  is_at_rounding_ = is_open && has_reached_rounding(k);
  if (is_at_rounding_) report_.attempts.back().status = outcome_.status = Status::stagnated;
  if (!is_open || is_at_rounding_) {
    winner_ = k;
    return false;
  }
  if (null_pivots(k) > solved().projected_vectors()) {
    report_.attempts.back().status = outcome_.status = Status::singular;
    return false;
  }
  contest_.note(k, outcome_.watch);
  if (outcome_.status == Status::too_slow) {
    if (together_.column == nullptr) runners_[k].paused_at = outcome_.relative_residual;
    return true;
  }
  for (std::size_t other = 0; other < contest_.size(); ++other) {
    const bool is_refuted =
        outcome_.status == Status::indefinite && contest_.recipe(other).needs_definite();
    if (other != k && !is_refuted) continue;
    contest_.drop(other);
    runners_[other].rival.reset();
  }
  return iterations_left(k) > 0 || tolerances_.max_iterations >= kGenerousLimit;
}

void Attempts::conclude(std::size_t last) {
  if (!last_ && together_.outcome) {  // A stop has come since that run.
    outcome_ = *together_.outcome;
    report_run(first_);
    outcome_.status = Status::stopped;
  }
  if (!last_)
    report_.initial_residual = outcome_.relative_residual = outcome_.scaled_residual = NAN;
  report_.status = outcome_.status;
  report_.transposed = tolerances_.transpose;
  report_.method = contest_.recipe(last).method;
  report_.preconditioner = contest_.recipe(last).precond;
  report_.relative_residual = outcome_.relative_residual;
  report_.scaled_residual = outcome_.scaled_residual;
  report_.null_space_share = outcome_.null_space_share;
  if (chosen_ && solver_.staleness.age == 0) chosen_->note_solve(runners_[first_].iterations);
  if (winner_ && winner_ != first_) candidate(last)->note_solve(runners_[last].iterations);
  if (tolerances_.fixed_iterations || outcome_.status == Status::stopped) return;

  if (candidate(last)) report_.condition_estimate = running(last).condition(together_.column);
  advise(report_, {outcome_, solver_.options, solved(), contest_.analysis().get(),
                   null_pivots(last), is_at_rounding_});
}

}  // namespace rondo::detail

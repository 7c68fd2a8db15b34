// What a solve has from earlier ones is on trial: a guess, and levels that were made for other
// values.

#include <algorithm>

#include "comm/host_comm.hpp"
#include "runtime/wait.hpp"
#include "solver/attempts.hpp"
#include "solver/staleness.hpp"

namespace rondo::detail {

Outcome Attempts::run_from_guess(Iteration& iteration, const Request& request) {
  Request checked = request;
  checked.bar = std::exchange(guess_.bar, {});
  const Outcome outcome = iteration.solve(checked, progress_);
  if (!outcome.guess_misses_bar) return outcome;
  guess_ = earlier_->withdraw(solved().guessed(), guess_, request.x);
  return iteration.solve(request, progress_);
}

// A guess has saved the share of the solve's digits that it has gained.
void Attempts::settle(EarlierSolutions& earlier, const EarlierSolutions::Trial& guess,
                      const double* x) {
  report_.earlier_solutions = guess.solutions;
  if (outcome_.status == Status::stopped) return;
  const Price& price = contest_.price(last_.value());
  const double digits = Outcome{.relative_residual = outcome_.relative_residual,
                                .initial_residual = report_.initial_residual}
                            .digits();
  const double saved = ratio(guess.digits, guess.digits + digits);
  const double solve = price.iteration * static_cast<double>(report_.iterations);
  const double cost =
      (1 - saved) * ratio(price.guess + guess.products * price.guess_product, solve);
  // Tries that never pay may cost a fiftieth of all solves.
  const auto expected = static_cast<double>(solver_.options.expected_solves);
  earlier.settle(guess, cost - saved, std::min(expected / 50, 1.0 / 3));
  if (is_success(outcome_.status)) earlier.remember(solved().guessed(), x);
}

bool Attempts::is_on_trial() const {
  return !solver_.options.refresh && chosen_ && chosen_->may_decay() &&
         !tolerances_.fixed_iterations;
}

Request Attempts::shortened(Request request, std::int64_t iterations) const {
  request.limits.max_iterations = std::min(iterations_left(first_), iterations);
  request.watch.budget = {};
  return request;
}

bool Attempts::renew(const std::function<void()>& work) {
  note_fresh(solver_.staleness, solver_.system.traits());
  const std::optional<Error> error = set_up([&] {
    work();
    transpose_if_needed(*chosen_);
  });
  if (error) {
    chosen_.reset();
    has_renewed_choice_ = true;
  }
  if (error && !is_stop(*error)) throw Error(*error);
  runners_[first_].iterations = 0;
  return !error;
}

bool Attempts::run_for(std::int64_t iterations, const Request& request) {
  run_once(first_, shortened(request, iterations));
  return could_go_on();
}

// In the midst of a solve, stale levels are refreshed once they have lost the price of that, and
// ones that have decayed too far are replaced. Stale ones must leave iterations for fresh ones.
void Attempts::run_on_trial(Request request) {
  const auto set_up_afresh = [&] {
    if (!chosen_->may_decay()) return;  // Another column has done so.
    has_renewed_choice_ = true;
    chosen_.emplace(contest_.recipe(first_), solver_.options, solver_.system, solver_.loop);
  };
  const auto refresh = [&] {
    if (!chosen_->refresh(solver_.system)) set_up_afresh();
  };
  if (solver_.staleness.age > 0) {
    const std::int64_t patience =
        chosen_->counts.fresh + std::lround(contest_.price(first_).iterations_a_refresh());
    const bool tries =
        solver_.staleness.refreshes_due == 0 && 10 * patience <= iterations_left(first_);
    if ((tries && !run_for(patience, request)) || !renew(refresh)) return;
  }
  if (!has_renewed_choice_ &&
      (!run_for(chosen_->most_iterations(), request) || !renew(set_up_afresh))) {
    return;
  }
  request.limits.max_iterations = iterations_left(first_);
  run_once(first_, request);
}

}  // namespace rondo::detail

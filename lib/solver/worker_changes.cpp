// What a worker keeps when the options change.

#include <algorithm>
#include <tuple>

#include "solver/worker_solver.hpp"

namespace rondo::detail {
namespace {

/// The recipe that is most like the old choice, of those with its preconditioner.
std::optional<std::size_t> successor_of(const Recipe& old, const Contest& contest,
                                        bool keeps_method) {
  const auto likeness = [&](std::size_t k) {
    const Recipe& recipe = contest.recipe(k);
    return std::tuple(recipe.match == old.match, keeps_method && recipe.method == old.method,
                      keeps_method && recipe.restart == old.restart);
  };
  std::optional<std::size_t> best;
  for (std::size_t k = 0; k < contest.size(); ++k) {
    if (contest.recipe(k).precond == old.precond && (!best || likeness(k) > likeness(*best)))
      best = k;
  }
  return best;
}

}  // namespace

void WorkerSolver::move_to(std::optional<std::size_t> choice, std::optional<Candidate> old) {
  choice_ = choice;
  if (!choice || !old || !old->has_preconditioner_of(contest_.recipe(*choice), options_)) {
    reused_ = Reused::nothing;
    chosen_iterations_ = 0;
    return;
  }
  const Reused before = std::exchange(reused_, Reused::nothing);  // Should the method not fit.
  const bool is_new = old->take_method_of(contest_.recipe(*choice), options_, system_, loop_);
  reused_ = std::min(before, is_new ? Reused::pattern : Reused::everything);
  if (is_new) chosen_iterations_ = 0;
  chosen_ = std::move(old);
}

void WorkerSolver::set_options(const SolverOptions& options, bool values_follow) {
  std::optional<Candidate> old = std::exchange(chosen_, {});
  std::optional<Recipe> old_recipe;
  if (choice_) old_recipe = contest_.recipe(*choice_);
  const SolverOptions before = std::exchange(options_, options);
  options_.block_size = before.block_size;
  options_.tolerances = before.tolerances;

  const bool has_new_precond = options_.precond != before.precond;
  const bool is_alike = values_follow || system_.follow_options();
  if (!is_alike) {
    old.reset();
    transposed_.note_new_values();
    earlier_.note_new_values();
    earlier_transposed_.forget();
  }
  earlier_.keep_at_most(options_.remember);
  earlier_transposed_.keep_at_most(options_.remember);
  replan(is_alike && !has_new_precond);
  std::optional<std::size_t> choice;
  if (old_recipe) choice = successor_of(*old_recipe, contest_, options_.method == before.method);
  // `auto` does not inherit a preconditioner that it would not start with.
  if (choice && has_new_precond &&
      contest_.recipe(first_of(contest_).value()).precond != old_recipe->precond) {
    choice.reset();
  }
  if (has_new_precond) chosen_iterations_ = 0;
  move_to(choice, std::move(old));
}

}  // namespace rondo::detail

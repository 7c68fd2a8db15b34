#include "solver/contest.hpp"

#include <algorithm>

#include "precond/direct/analysis.hpp"

namespace rondo::detail {

Contest::Contest(const std::vector<Recipe>& recipes, const std::optional<MatrixTraits>& traits,
                 const Machine& machine, std::int64_t expected_solves)
    : repeats_(1 - 1 / static_cast<double>(expected_solves)) {
  const bool has_blocks = std::ranges::any_of(recipes, [](const Recipe& recipe) {
    return is_multilevel(recipe.precond) && recipe.precond != Precond::amg;
  });
  // Where nothing is known, a cycle of GMRES costs by its length.
  for (const Recipe& recipe : recipes) {
    entries_.push_back({recipe,
                        traits ? price_of(recipe, *traits, machine, expected_solves, has_blocks)
                               : Price{0, 1 + recipe.restart / 20.0, 100},
                        recipe.needs_symmetric() && traits && traits->symmetric});
  }
}

// One that gains nothing gets a quarter of the work that the others do. A factorisation is not put
// off once such attempts, and those that failed, have together cost a quarter as much.
double Contest::cost(const Entry& entry) const {
  if (entry.watch)
    return entry.price.iteration * entry.watch->projected() * (entry.is_promising() ? 1 : 4);
  double cost = entry.price.total();
  for (const Entry& other : entries_) {
    const bool is_lost = other.watch && (other.is_out || !other.is_promising());
    if (entry.recipe.tier != Tier::direct || !is_lost) continue;
    cost -=
        4 * (other.price.set_up + other.price.iteration * static_cast<double>(other.watch->done));
  }
  return std::max(cost, 0.0);
}

bool Contest::has_others(std::size_t k) const {
  return std::ranges::any_of(
      entries_, [&](const Entry& other) { return !other.is_out && &other != &entries_[k]; });
}

// One that is promising keeps the rest of its tier waiting, and the lower ones if it suits the
// matrix.
bool Contest::is_open(std::size_t k) const {
  const Entry& entry = entries_[k];
  return !entry.is_out && std::ranges::none_of(entries_, [&](const Entry& other) {
    if (other.is_out || !other.is_promising()) return false;
    if (other.recipe.tier != entry.recipe.tier)
      return other.watch && other.price.is_made_for_it && other.recipe.tier > entry.recipe.tier;
    return !entry.watch && (other.watch || &other < &entry);
  });
}

std::optional<std::size_t> Contest::cheapest() const {
  std::optional<std::size_t> best;
  for (std::size_t k = 0; k < size(); ++k) {
    if (is_open(k) && (!best || cost(entries_[k]) < cost(entries_[*best]))) best = k;
  }
  return best;
}

std::optional<std::size_t> Contest::sturdiest() const {
  for (const Tier tier : {Tier::blocks, Tier::multigrid, Tier::direct}) {
    for (std::size_t k = 0; k < size(); ++k) {
      if (!entries_[k].is_out && recipe(k).tier == tier) return k;
    }
  }
  return cheapest();
}

bool Contest::analyse(std::size_t k, const Problem& problem) {
  if (analysis_ || recipe(k).precond != part_named("direct") || !has_others(k)) return false;
  analysis_ = analyse_for_direct(problem);
  entries_[k].price.set_up = price_of_factoring(*analysis_, *problem.traits);
  entries_[k].is_out = !analysis_->fits();
  return true;
}

RateWatch Contest::watch_for(std::size_t k) const {
  RateWatch watch = entries_[k].watch.value_or(RateWatch{});
  const auto least_of_others = [&](bool is_idle) {
    Contest supposed = *this;
    supposed.entries_[k].watch.emplace().is_idle = is_idle;
    double least = INFINITY;
    for (std::size_t other = 0; other < size(); ++other) {
      if (other != k && supposed.is_open(other)) least = std::min(least, cost(entries_[other]));
    }
    return least / entries_[k].price.iteration;
  };
  watch.budget = {least_of_others(false), least_of_others(true), repeats_};
  return watch;
}

}  // namespace rondo::detail

#pragma once

// Which of `auto`'s recipes runs next, and for how long: the one that promises the least work,
// until its own rate says that another does. docs/auto.md states the rules.

#include <memory>
#include <optional>
#include <vector>

#include "krylov/rate_watch.hpp"
#include "solver/prices.hpp"

namespace rondo::detail {

/// It is the same on every worker.
class Contest {
 public:
  Contest() = default;
  /// A function has no `traits`.
  Contest(const std::vector<Recipe>& recipes, const std::optional<MatrixTraits>& traits,
          const Machine& machine, std::int64_t expected_solves);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] const Recipe& recipe(std::size_t k) const { return entries_[k].recipe; }
  [[nodiscard]] const Price& price(std::size_t k) const { return entries_[k].price; }
  /// It converges on this matrix if that is what it seems, however slowly.
  [[nodiscard]] bool is_sure(std::size_t k) const { return entries_[k].is_sure; }
  [[nodiscard]] bool has_others(std::size_t k) const;
  /// Nothing when all are out.
  [[nodiscard]] std::optional<std::size_t> cheapest() const;
  /// For a method that cannot move on: the first of the highest multilevel tier, else `direct`.
  [[nodiscard]] std::optional<std::size_t> sturdiest() const;

  /// Collective. If it is `direct`, and its price still a guess, this learns the fill and returns
  /// true: another may now be the cheapest.
  bool analyse(std::size_t k, const Problem& problem);
  [[nodiscard]] const std::shared_ptr<DirectAnalysis>& analysis() const { return analysis_; }

  /// For its next run: what it has seen so far, and what the others would cost.
  [[nodiscard]] RateWatch watch_for(std::size_t k) const;
  void note(std::size_t k, const RateWatch& watch) { entries_[k].watch = watch; }
  void drop(std::size_t k) { entries_[k].is_out = true; }

 private:
  struct Entry {
    Recipe recipe;
    Price price;
    bool is_sure = false;
    bool is_out = false;
    std::optional<RateWatch> watch;  ///< Once it has run.

    [[nodiscard]] bool is_promising() const { return is_sure || !watch || !watch->is_idle; }
  };

  [[nodiscard]] double cost(const Entry& entry) const;
  [[nodiscard]] bool is_open(std::size_t k) const;

  std::vector<Entry> entries_;
  double repeats_ = 0;
  std::shared_ptr<DirectAnalysis> analysis_;
};

}  // namespace rondo::detail

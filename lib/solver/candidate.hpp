#pragma once

#include <memory>
#include <optional>

#include "rondo/solver.hpp"
#include "solver/linear_system.hpp"
#include "solver/plan.hpp"

namespace rondo::detail {

class Lockstep;

/// A recipe that has been set up.
struct Candidate {
  /// Collective.
  Candidate(const Recipe& recipe, const SolverOptions& options, LinearSystem& system, LoopMode loop,
            std::shared_ptr<DirectAnalysis> analysis = {});
  /// Collective. For the transposed `system`, with as much of the original's set-up as it shares.
  Candidate(const Candidate& original, LinearSystem& system, LoopMode loop);

  /// Whether that recipe would set up the very preconditioner that this one has.
  [[nodiscard]] bool has_preconditioner_of(const Recipe& other, const SolverOptions& options) const;
  /// Collective, for such a recipe. False if the method is the same too, and so nothing was made.
  bool take_method_of(const Recipe& other, const SolverOptions& options, LinearSystem& system,
                      LoopMode loop);
  /// Collective. Its preconditioner follows new values, or with `stays` is left stale.
  void update(bool stays);
  /// Collective. It follows the values that it was left stale for. False if it needs a set-up.
  bool refresh(LinearSystem& system);
  /// Collective, after a solve. Of A or of D^-1 A, if it has an estimate. The solve was that of the
  /// `column`, if there is one.
  std::optional<double> condition(Iteration* column = nullptr);

  // A hierarchy that follows new values decays. Its iterations are compared with those that it
  // needed for its own values.

  void note_solve(std::int64_t iterations);
  [[nodiscard]] bool has_hierarchy() const {
    return iteration->preconditioner().hierarchy() != nullptr;
  }
  [[nodiscard]] bool may_decay() const { return counts.updated && has_hierarchy(); }
  /// The next new values should get a set-up of their own.
  [[nodiscard]] bool has_decayed() const {
    return may_decay() && counts.last > counts.fresh + counts.fresh / 2 + 2;
  }
  /// A solve that gets this far has lost more than a set-up costs, and should stop for one.
  [[nodiscard]] std::int64_t most_iterations() const {
    constexpr std::int64_t kIterationsASetUp = 25;
    return 2 * counts.fresh + kIterationsASetUp;
  }

  Recipe recipe;
  OptionTree tree;  ///< With the choices that its parts have made.
  std::unique_ptr<Iteration> iteration;
  std::shared_ptr<Lockstep> lockstep;  ///< Once it has solved several columns together.
  IterationCounts counts;              ///< Of transposed solves too.

  /// See transposed_candidate.hpp.
  struct Transposed {
    std::unique_ptr<Candidate> candidate;
    int version = 0;  ///< Of its system.
    bool is_current = false;
    bool has_own_parts = false;
  } transposed;

 private:
  OptionTree asked_;  ///< The tree before those choices.
  std::optional<double> inverse_norm_;
};

}  // namespace rondo::detail

#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "rondo/solver.hpp"
#include "solver/linear_system.hpp"
#include "solver/plan.hpp"

namespace rondo::detail {

/// One worker's part of a solver: it tries the plan's trees in turn, and keeps the first up with
/// new values. All its arrays are on that worker's device, and all its calls are collective.
class WorkerSolver {
 public:
  /// A `resident` loop, which is for a team of one, is `while_node` wherever it cannot be had.
  WorkerSolver(const SolverOptions& options, LoopMode loop, const TeamInfo& team,
               std::unique_ptr<Assembly> assembly, std::unique_ptr<Operator> a,
               LinearSystem::Vectors null_vectors, RawHints hints);

  /// Adds the time that later trees take to set up to `seconds.setup`.
  Report solve(const double* b, double* x, const Tolerances& tolerances, Progress* progress);
  void update_values(View<const double> values);
  void apply_preconditioner(const double* r, double* z);

  [[nodiscard]] SolverMemory memory() const;
  /// The two halves of `Solver::resume`, before and after the new values.
  void recall_choice(const SolverMemory& memory);
  void recall_counts(const SolverMemory& memory);

  [[nodiscard]] Operator& a() const { return system_.a(); }
  /// Of the first tree.
  [[nodiscard]] const Iteration& iteration() const { return *candidates_.front().iteration; }

 private:
  /// A recipe, set up when it is first needed, and then kept.
  struct Candidate {
    Recipe recipe;
    OptionTree tree;  ///< With the choices that its parts have made.
    std::unique_ptr<Iteration> iteration;
    IterationCounts counts;
  };

  /// Keeps the first candidate's set-up if it `may` and the recipe is the same.
  void replan(bool may_keep);
  void set_up(Candidate& candidate);
  Candidate& first();
  /// A stop that `progress` asks for is one of its errors.
  std::optional<Error> set_up_within_solve(Candidate& candidate, const Progress* progress,
                                           Report& report);
  [[nodiscard]] bool watches_decay(const Candidate& candidate) const;
  Request request_for(std::size_t place, const Tolerances& tolerances);
  Outcome run(Candidate& candidate, Request request, Progress* progress, Report& report);
  void add_attempt(const Candidate& candidate, const Outcome& outcome, Report& report);

  SolverOptions options_;
  LoopMode loop_;
  LinearSystem system_;
  Worker& worker_;
  TeamCosts costs_;  ///< Those of one worker, if the choice must not depend on the team.
  /// Decided once, so that new values near the threshold do not cost set-ups.
  std::optional<bool> amg_pays_;
  Structure structure_;
  Buffer<double> history_;
  std::vector<Candidate> candidates_;
  /// For the next report.
  Reused reused_ = Reused::nothing;
  std::vector<std::string> warnings_;
  int set_ups_ = 0;
};

}  // namespace rondo::detail

#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "amg/amg.hpp"
#include "krylov/iteration.hpp"
#include "krylov/resident_cg.hpp"
#include "rondo/runtime/error.hpp"
#include "rondo/solver/report.hpp"
#include "solver/decay.hpp"
#include "solver/plan.hpp"
#include "sparse/assembly.hpp"

namespace rondo::detail {

/// What the driver and the benchmarks ask of a solve, beyond the public options.
struct Extras {
  /// Exactly `max_iterations`, by the first recipe.
  bool fixed_iterations = false;
  Progress* progress = nullptr;
};

/// What a solver's next solves depend on, beside its options, its values, and the values of its
/// last full set-up.
struct SolverMemory {
  Method method = Method::cg;  ///< The first to try, as is the preconditioner.
  Precond precond = Precond::none;
  Decay::Counts decay;
};

/// One worker's part of a solver. All its arrays are on that worker's device, and all its calls are
/// collective.
class WorkerSolver {
 public:
  using Vectors = std::vector<Buffer<double>>;

  /// A `resident` loop, which is for a team of one, is `while_node` wherever it cannot be had.
  WorkerSolver(Worker& worker, SolverOptions options, LoopMode loop,
               std::unique_ptr<Assembly> assembly, Vectors null_vectors, Buffer<double> modes = {});
  WorkerSolver(Worker& worker, SolverOptions options, LoopMode loop, Partition partition,
               Operator::Function function, Vectors null_vectors);

  /// Adds the time that later recipes take to set up to `seconds.setup`.
  Report solve(const double* b, double* x, const Tolerances& tolerances, const Extras& extras);
  void update_values(View<const double> values);

  /// How often the first recipe has been set up in full.
  [[nodiscard]] int set_ups() const { return set_ups_; }
  [[nodiscard]] SolverMemory memory() const;
  /// These make a new solver the equal of one that had `memory`. The first comes before the last
  /// `update_values`, if there was one, and the second after it.
  void recall_choice(const SolverMemory& memory);
  void recall_decay(const SolverMemory& memory);

  [[nodiscard]] Operator& a() { return a_; }
  /// Of the first recipe.
  [[nodiscard]] const Iteration& iteration() const { return *stages_.front().iteration; }
  /// Of the same; null for another preconditioner.
  [[nodiscard]] const Amg* amg() const { return stages_.front().amg(); }

 private:
  /// A recipe, made ready when it is first needed, and then kept.
  struct Stage {
    Recipe recipe;
    std::unique_ptr<Preconditioner> preconditioner;
    std::unique_ptr<Iteration> iteration;
    Decay decay;

    /// Null for another preconditioner.
    [[nodiscard]] const Amg* amg() const { return dynamic_cast<const Amg*>(preconditioner.get()); }
  };

  void set_up(Vectors null_vectors);
  /// False if the first stage is as it was, but for the values.
  bool replan(const Equations& equations);
  /// What the matrix or the function now is, after a check of the declared null space.
  Equations examine();
  [[nodiscard]] LoopMode loop_for(const Recipe& recipe) const;
  void build(Stage& stage);
  void build_first();
  /// Returns the error that all agreed on, which may be a stop.
  std::optional<Error> build_within_solve(Stage& stage, const Progress* progress, Report& report);
  [[nodiscard]] bool watches_decay(const Stage& stage) const;
  Outcome run(Stage& stage, Request request, Progress* progress, Report& report);
  std::unique_ptr<Preconditioner> make_preconditioner(const Recipe& recipe);
  Request request_for(std::size_t stage, const Tolerances& tolerances, const Extras& extras);
  void refuse_input(const double* b, const double* x);

  Worker& worker_;
  SolverOptions options_;
  LoopMode loop_;
  std::unique_ptr<Assembly> assembly_;
  Operator a_;
  SumWorkspace sums_;
  std::optional<MatrixTraits> traits_;
  std::optional<Residence> residence_;
  /// Decided once, so that new values near the threshold do not cost set-ups.
  std::optional<bool> amg_pays_;
  Buffer<double> row_weights_;
  Buffer<double> probe_;  ///< For the row weights of a function.
  Buffer<double> modes_;  ///< The near null space, vector after vector.
  std::optional<NullBasis> declared_, constants_;
  Equations equations_;
  Buffer<double> history_;
  std::vector<Stage> stages_;
  /// For the next report.
  Reused reused_ = Reused::nothing;
  std::vector<std::string> warnings_;
  int set_ups_ = 0;
  bool was_definite_ = false;
};

}  // namespace rondo::detail

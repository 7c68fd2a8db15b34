#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "guess/earlier_solutions.hpp"
#include "solver/candidate.hpp"
#include "solver/contest.hpp"
#include "solver/transposed_system.hpp"

namespace rondo::detail {

class Attempts;

inline bool is_stopped(const Report& report) { return report.status == Status::stopped; }

/// Some of the columns of a call, at most `kMostColumns`.
struct ColumnBatch {
  int first = 0;
  int most = 1;  ///< That any batch of the call has.
  std::vector<const double*> b;
  std::vector<double*> x;
};

/// One worker's part of a solver: it holds the choice that solves start with, and keeps it up with
/// new values. All its arrays are on that worker's device, and all its calls are collective.
class WorkerSolver {
 public:
  /// A `resident` loop, which is for a team of one, is `while_node` wherever it cannot be had.
  WorkerSolver(const SolverOptions& options, LoopMode loop, const TeamInfo& team,
               std::unique_ptr<Assembly> assembly, std::unique_ptr<Operator> a,
               LinearSystem::Vectors null_vectors, RawHints hints);

  /// Adds the time that other choices take to set up to `seconds.setup`.
  Report solve(const double* b, double* x, const Tolerances& tolerances, Progress* progress);
  /// The same for several columns.
  std::vector<Report> solve_together(const ColumnBatch& batch, const Tolerances& tolerances,
                                     Progress* progress);
  /// Of a solve that a stop has kept from starting.
  Report stopped_report(const Tolerances& tolerances);
  /// `stays` overrules `auto`'s choice of whether the coarse levels do.
  void update_values(View<const double> values, std::optional<bool> stays = {});
  void apply_preconditioner(const double* r, double* z, bool transposed);
  /// Rebuilds what they touch, but for a new preconditioner: that waits for `set_up`, or for the
  /// values if those follow.
  void set_options(const SolverOptions& options, bool values_follow);
  void set_up() { chosen(); }
  [[nodiscard]] bool is_set_up() const { return chosen_.has_value(); }

  [[nodiscard]] SolverMemory memory() const;
  /// The two halves of `Solver::resume`, before and after the new values.
  void recall_choice(const SolverMemory& memory);
  void recall_transposed_parts(const SolverMemory& memory);  ///< After the choice.
  void recall_counts(const SolverMemory& memory);
  void recall_solution(double* x, bool is_transposed);

  [[nodiscard]] LinearSystem& system() { return system_; }
  [[nodiscard]] Operator& a() const { return system_.a(); }
  [[nodiscard]] const Iteration& iteration() const { return *chosen_.value().iteration; }

 private:
  /// The choice stays if the matrix still admits it, and its set-up too if it `may_keep` that.
  void replan(bool may_keep);
  [[nodiscard]] std::optional<std::size_t> first_of(const Contest& contest) const;
  /// Makes a choice and sets it up, unless that is done.
  Candidate& chosen();
  /// Sets it up afresh, if it has found that it cannot follow its new values.
  void drop_unless_updated();
  /// Unless the user has asked for stale levels.
  void refresh_if_stale();
  /// `earlier` may be null.
  Report solve_from(EarlierSolutions* earlier, const double* b, double* x,
                    const Tolerances& tolerances, Progress* progress);
  /// Brings the choice's transpose up to date.
  Candidate& chosen_transposed();
  /// Makes it the choice, with as much of the `old` set-up as serves it.
  void move_to(std::optional<std::size_t> choice, std::optional<Candidate> old);
  [[nodiscard]] std::size_t history_size(const Tolerances& tolerances) const;
  /// Keeps what a solve has told of the choice.
  void adopt(Attempts& attempts);
  void complete(Report& report);

  SolverOptions options_;
  LoopMode loop_;
  LinearSystem system_;
  TransposedSystem transposed_{system_};
  Worker& worker_;
  Machine machine_;
  std::optional<Precond> blocks_;
  Contest contest_;  ///< As every solve starts it.
  std::optional<std::size_t> choice_;
  std::optional<Candidate> chosen_;
  std::int64_t chosen_iterations_ = 0;
  Staleness staleness_;
  EarlierSolutions earlier_, earlier_transposed_;
  /// Of the preconditioner, since the last values. They stand for a user's method's iterations.
  std::int64_t applications_ = 0;
  Buffer<double> history_;
  /// For the next report.
  Reused reused_ = Reused::nothing;
  std::vector<std::string> warnings_;
  int set_ups_ = 0;
};

}  // namespace rondo::detail

#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "rondo/runtime/host_feed.hpp"
#include "rondo/solver.hpp"
#include "solver/solver_core.hpp"
#include "solver/worker_solver.hpp"

namespace rondo::detail {

/// A rank's part of a solver on a plain team: it brings the caller's arrays to the workers, and
/// times them.
class RankSolver : public SolverCore {
 public:
  RankSolver(const Team& team, const std::vector<Rows>& blocks, const SolverOptions& options);
  RankSolver(const Team& team, const MatrixFree& a, const SolverOptions& options);
  ~RankSolver() override;

  /// Device arrays keep their GPUs. Host arrays go to the GPU that the caller uses, else to the
  /// rank's share of its node's. `options` may say more.
  static Team team_for(MPI_Comm comm, const std::vector<Rows>& blocks,
                       const SolverOptions& options);

  std::vector<Report> solve_together(int columns, std::span<const double* const> b,
                                     std::span<double* const> x,
                                     const std::optional<Tolerances>& asked) override;
  void update_values(std::span<const double* const> values) override;
  void apply_preconditioner(std::span<const double* const> r, std::span<double* const> z,
                            bool transposed) override;
  void resume(const SolverMemory& memory, std::span<const double* const> values) override;
  void recall_solution(std::span<const double* const> x, bool is_transposed) override;
  bool set_matrix(const std::vector<Rows>& blocks) override;
  void drop_matrix() override;
  void set_options(const std::function<SolverOptions()>& make) override;
  void apply_options() override;
  Distribution distribution() override;
  [[nodiscard]] SolverMemory memory() const override { return solver_of(0).memory(); }
  [[nodiscard]] const Team& team() const override { return team_; }

  [[nodiscard]] WorkerSolver& solver_of(int local_id) const;

 private:
  struct Share;

  void set_up(std::size_t blocks, const SolverOptions& options, bool capturable,
              const std::function<void(Worker&, Share&, const SolverOptions&, LoopMode)>& make);
  void set_up_rows(Worker& worker, Share& share, const Rows& block, const SolverOptions& options,
                   LoopMode loop);
  /// Takes the blocks as new values, if they have the pattern that is held.
  bool update_if_same_pattern(const std::vector<Rows>& blocks);
  void take_values(std::span<const double* const> values, std::optional<bool> stays);
  void take_options(Worker& worker, bool values_follow);
  /// After new options, or a set-up that was cut short. A `stop` leaves it for the next call.
  void complete_set_up(const std::atomic<int>* stop);
  /// Brings `count` columns of the caller's vectors to a worker for `work`, and the second's back.
  void with_vectors(Worker& worker, std::span<const double* const> in, std::span<double* const> out,
                    std::array<const char*, 2> names, ColumnBatch batch, int count,
                    const std::function<void(const ColumnBatch&)>& work);
  /// Gives each report its share of the `seconds`.
  static void add_costs(Worker& worker, const Share& share, Seconds seconds,
                        std::span<Report> reports);

  Team team_;
  bool has_matrix_ = false;
  bool has_new_options_ = false;  ///< The workers have yet to take them.
  std::vector<std::unique_ptr<Share>> shares_;
};

}  // namespace rondo::detail

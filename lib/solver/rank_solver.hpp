#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "rondo/runtime/host_feed.hpp"
#include "rondo/solver.hpp"
#include "solver/worker_solver.hpp"

namespace rondo::detail {

/// A rank's part of a `Solver`: it brings the caller's arrays to the workers, and times them.
class RankSolver {
 public:
  RankSolver(const Team& team, const std::vector<Rows>& blocks, const SolverOptions& options);
  RankSolver(const Team& team, const MatrixFree& a, const SolverOptions& options);
  ~RankSolver();
  RankSolver(const RankSolver&) = delete;
  RankSolver& operator=(const RankSolver&) = delete;

  /// Device arrays keep their GPUs, and host arrays go to the current one, unless `options` say
  /// more.
  static Team team_for(MPI_Comm comm, const std::vector<Rows>& blocks, TeamOptions options);

  Report solve(std::span<const double* const> b, std::span<double* const> x,
               const std::optional<Tolerances>& asked);
  void update_values(std::span<const double* const> values);
  void apply_preconditioner(std::span<const double* const> r, std::span<double* const> z);
  void resume(const SolverMemory& memory, std::span<const double* const> values);
  Distribution distribution();

  [[nodiscard]] const Team& team() const { return team_; }
  [[nodiscard]] WorkerSolver& solver_of(int local_id);

  Progress* progress = nullptr;

 private:
  struct Share;

  void set_up(std::size_t blocks, const SolverOptions& options, bool capturable,
              const std::function<void(Worker&, Share&, const SolverOptions&, LoopMode)>& make);
  void set_up_rows(Worker& worker, Share& share, const Rows& block, const SolverOptions& options,
                   LoopMode loop);
  /// Brings the caller's vectors to a worker for `work`, and the second back.
  void with_vectors(Worker& worker, std::span<const double* const> in, std::span<double* const> out,
                    std::array<const char*, 2> names,
                    const std::function<void(const double*, double*)>& work);
  void check_values() const;
  void check_count(std::size_t given, const char* what) const;

  Team team_;
  Tolerances tolerances_;
  std::size_t blocks_ = 0;
  bool has_matrix_ = false;
  /// The last new values were refused. The caller's system is then not the one that is held.
  bool lacks_values_ = false;
  std::vector<std::unique_ptr<Share>> shares_;
};

}  // namespace rondo::detail

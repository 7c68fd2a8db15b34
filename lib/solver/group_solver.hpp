#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "solver/group_arrays.hpp"
#include "solver/rank_solver.hpp"

namespace rondo::detail {

/// A rank's part of a solver on a team of groups. It puts its arrays in memory that its group
/// shares, where the leader's `RankSolver` finds them as one block.
class GroupSolver : public SolverCore {
 public:
  /// Collective. Whether leaders can do this work for their groups. A user's function needs its own
  /// rank, and renumbered rows would change the bits of x, or tear the nodes that ranks have cut.
  static bool suits(RankGroups& groups, const std::vector<Rows>& blocks,
                    const SolverOptions& options);

  GroupSolver(const Team& team, const Rows& block, const SolverOptions& options);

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
  [[nodiscard]] SolverMemory memory() const override { return memory_; }
  [[nodiscard]] const Team& team() const override { return team_; }

 private:
  /// Collective: a call of the solver's, after the work in the caller's stream.
  void call(const std::function<void(HostComm&)>& work);
  /// Collective: `work` on the leaders, once every rank has put in its part.
  void lead(HostComm& ranks, const std::function<void()>& work);
  void set_up(HostComm& ranks, const Rows& block, SolverOptions options);
  /// Collective. Makes room for the vectors of these rows.
  void lay_out(HostComm& ranks, GroupLayout layout);
  const double* put_values(HostComm& ranks, std::span<const double* const> values);
  /// Collective. Puts in both vectors, lets the leaders `work` on them, and takes the second out.
  void with_vectors(HostComm& ranks, int columns, std::span<const double* const> in,
                    std::span<double* const> out, std::array<const char*, 2> names,
                    const std::function<void(const double*, double*)>& work);

  Team team_;
  RankGroups& groups_;
  CUstream_st* callers_ = nullptr;
  GroupArrays arrays_;
  GroupLayout layout_;
  std::shared_ptr<const std::vector<GlobalIndex>> row_names_;
  SharedMemory news_, vectors_, values_;
  int vector_columns_ = 1;  ///< That `vectors_` has room for.
  double unreported_upload_ = 0;
  SolverMemory memory_;
  std::unique_ptr<RankSolver> leaders_;  ///< Null on the other ranks.
};

}  // namespace rondo::detail

#pragma once

#include <functional>
#include <optional>

#include "bindings/c/copies.hpp"
#include "bindings/c/keyed_report.hpp"
#include "comm/worker_pool.hpp"
#include "rondo/solver.hpp"

namespace rondo::detail {

/// What a `rondo_solver` is: it collects the arguments of a `Solver`, and then holds one. A call
/// that fails throws on every rank, so all ranks' handles are always in the same state.
class Handle {
 public:
  explicit Handle(MPI_Comm comm) : link_(comm), pool_(comm, 1) {}

  /// Runs this rank's `work`. If any rank's throws, all throw that error.
  void agree(const std::function<void()>& work);

  void set_option(const char* key, const char* value);
  /// Lets `set` copy the arrays that are called `name`.
  void keep(const char* name, const std::function<void(Copies&)>& set);
  /// After any error, also one of `rows`, there is no matrix.
  void set_matrix(const std::function<Rows()>& rows);
  /// Throws if there is no matrix.
  Solver& solver();

  using Solve = std::function<std::vector<Report>(Solver&, const Tolerances&)>;
  const std::vector<KeyedReport>& solve(const Solve& work);
  void select_report(int column);
  [[nodiscard]] const KeyedReport& report() const;

  Progress progress;

 private:
  [[nodiscard]] SolverOptions with_copies(SolverOptions options) const;

  MpiLink link_;
  WorkerPool pool_;
  SolverOptions options_;
  Copies copies_;
  std::optional<Team> team_;  ///< That of the first matrix.
  std::optional<Solver> solver_;
  std::int64_t rows_ = 0;             ///< Of its block.
  std::vector<KeyedReport> reports_;  ///< One for each column.
  int selected_ = 0;
};

}  // namespace rondo::detail

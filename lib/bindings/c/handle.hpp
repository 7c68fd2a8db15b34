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
  void update_values(const double* values) { solver().update_values(values); }
  void apply_preconditioner(const double* r, double* z) { solver().apply_preconditioner(r, z); }
  Report solve(const double* b, double* x);

  [[nodiscard]] const KeyedReport& report() const;

 private:
  Solver& solver();
  [[nodiscard]] SolverOptions with_copies(SolverOptions options) const;

  MpiLink link_;
  WorkerPool pool_;
  SolverOptions options_;
  Copies copies_;
  std::optional<Team> team_;  ///< That of the first matrix.
  std::optional<Solver> solver_;
  std::int64_t rows_ = 0;  ///< Of its block.
  std::optional<KeyedReport> report_;
};

}  // namespace rondo::detail

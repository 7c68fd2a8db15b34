#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "calls.hpp"
#include "inputs.hpp"
#include "rondo/solver.hpp"

namespace rondo::python {

/// `apply(transposed)` computes y from x, both on the host. The package keeps all three alive.
using HostFunction = std::tuple<nb::handle, Results, Results>;

/// What a `rondo.Solver` holds. Threads take turns at it.
class Handle {
 public:
  /// `comm` is an MPI handle; without one, no MPI is used. `function` stands in for the matrix.
  Handle(std::optional<std::uintptr_t> comm, const Arrays& matrix,
         const std::optional<HostFunction>& function,
         const std::optional<HostFunction>& preconditioner, const Keys& keys,
         const NamedArrays& hints);
  ~Handle();
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  /// A report for each column. `keys` hold for this solve.
  std::vector<Report> solve(const Numbers& b, const Results& x, const Keys& keys,
                            nb::handle callback);
  void apply_preconditioner(const Numbers& r, const Results& z, bool transposed);
  void set_matrix(const Arrays& matrix);
  void set_options(const Keys& keys);
  void close();

  [[nodiscard]] const TeamInfo& info() const { return info_; }

 private:
  void in_turn(const std::function<void(Call&)>& work);
  void with_solver(const std::function<void(Call&)>& work);
  Function function_of(const HostFunction& function);
  /// Another thread may have changed the matrix since the package looked.
  int columns_of(const Numbers& in, const Results& out) const;
  /// Whether a signal has stopped this rank's call. Every rank asks, and the others then throw.
  bool is_interrupted_together(Call& call) const;
  /// Threads, CUDA and MPI stay behind in the parent.
  [[nodiscard]] bool is_lost_in_fork() const;

  MPI_Comm ranks_;
  std::unique_ptr<Solver> solver_;
  TeamInfo info_;
  std::int64_t rows_ = 0;
  Progress progress_;
  int forks_ = forks();
  bool has_failed_ = false;  ///< Its team may then be broken.

  std::timed_mutex mutex_;
  std::atomic<std::thread::id> owner_;
  Call* call_ = nullptr;
};

}  // namespace rondo::python

#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <span>

#include "comm/host_comm.hpp"
#include "rondo/solver.hpp"

namespace rondo::detail {

/// A rank's part of a `Solver`. Arrays come one for each of its blocks.
class SolverCore {
 public:
  SolverCore() = default;
  virtual ~SolverCore() = default;
  SolverCore(const SolverCore&) = delete;
  SolverCore& operator=(const SolverCore&) = delete;

  virtual std::vector<Report> solve_together(int columns, std::span<const double* const> b,
                                             std::span<double* const> x,
                                             const std::optional<Tolerances>& asked) = 0;
  Report solve(std::span<const double* const> b, std::span<double* const> x,
               const std::optional<Tolerances>& asked) {
    return std::move(solve_together(1, b, x, asked).front());
  }
  virtual void update_values(std::span<const double* const> values) = 0;
  virtual void apply_preconditioner(std::span<const double* const> r, std::span<double* const> z,
                                    bool transposed) = 0;
  virtual void resume(const SolverMemory& memory, std::span<const double* const> values) = 0;
  virtual void recall_solution(std::span<const double* const> x, bool is_transposed) = 0;
  /// False, with nothing taken, if these rows need another kind of core.
  virtual bool set_matrix(const std::vector<Rows>& blocks) = 0;
  /// Not collective. Frees all that it can, with its null spaces and hints.
  virtual void drop_matrix() = 0;
  /// What `make` throws on one rank is an error of all.
  virtual void set_options(const std::function<SolverOptions()>& make) = 0;
  virtual void apply_options() = 0;
  [[nodiscard]] const SolverOptions& options() const { return options_; }
  virtual Distribution distribution() = 0;
  [[nodiscard]] virtual SolverMemory memory() const = 0;
  [[nodiscard]] virtual const Team& team() const = 0;

  void check_matrix() const;
  void check_values() const;

  Progress* progress = nullptr;

 protected:
  /// Collective. Checks them, also against the other ranks', and returns them with nothing unset
  /// that need not be.
  SolverOptions accept(HostComm& host, const SolverOptions& options, bool capturable) const;
  /// Collective.
  static void accept(HostComm& host, const Tolerances& tolerances, int columns = 1);
  /// Collective. The new options, if each of them may replace the old.
  SolverOptions accept_change(HostComm& host, const SolverOptions& options) const;
  /// Collective. Throws if a block has other rows than the null spaces or hints that are held.
  void check_same_rows(HostComm& host, bool has_same_rows) const;
  /// For arrays of that size.
  static void check_apart(const double* b, const double* x, std::int64_t size);
  void check_count(std::size_t given, const char* what) const;

  std::size_t blocks_ = 0;
  /// The last new values were refused. The caller's system is then not the one that is held.
  bool lacks_values_ = false;
  bool lacks_matrix_ = false;  ///< The same for a whole matrix, which no values can mend.
  SolverOptions options_;      ///< As they were given, but with short paths.

 private:
  void check_hints(const Hints& hints) const;
};

}  // namespace rondo::detail

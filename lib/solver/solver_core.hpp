#pragma once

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

  virtual Report solve(std::span<const double* const> b, std::span<double* const> x,
                       const std::optional<Tolerances>& asked) = 0;
  virtual void update_values(std::span<const double* const> values) = 0;
  virtual void apply_preconditioner(std::span<const double* const> r,
                                    std::span<double* const> z) = 0;
  virtual void resume(const SolverMemory& memory, std::span<const double* const> values) = 0;
  virtual Distribution distribution() = 0;
  [[nodiscard]] virtual SolverMemory memory() const = 0;
  [[nodiscard]] virtual const Team& team() const = 0;
  /// Those of a solve that is given none.
  [[nodiscard]] virtual const Tolerances& tolerances() const = 0;

  Progress* progress = nullptr;

 protected:
  /// Collective. Checks them, also against the other ranks', and returns them with nothing unset
  /// that need not be.
  SolverOptions accept(HostComm& host, const SolverOptions& options, bool capturable) const;
  /// Collective.
  static void accept(HostComm& host, const Tolerances& tolerances);
  void check_count(std::size_t given, const char* what) const;
  void check_values() const;

  std::size_t blocks_ = 0;
  /// The last new values were refused. The caller's system is then not the one that is held.
  bool lacks_values_ = false;

 private:
  void check_hints(const Hints& hints) const;
};

}  // namespace rondo::detail

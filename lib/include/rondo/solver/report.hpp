#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "rondo/krylov/status.hpp"
#include "rondo/solver/options.hpp"

namespace rondo {

/// What a solve had from the one before.
enum class Reused { nothing, pattern, everything };

RONDO_API const char* to_string(Status status);
RONDO_API const char* to_string(Reused reused);

/// One method and preconditioner, and how far they came.
struct Attempt {
  Method method = Method::cg;
  Precond preconditioner = Precond::none;
  Status status = Status::converged;
  std::int64_t iterations = 0;
  double relative_residual = 0;
};

/// The slowest worker's. Upload and set-up are those since the solve before.
struct Seconds {
  double upload = 0;
  double setup = 0;
  double solve = 0;
};

/// Between a rank's solves and whoever looks on: another thread, or a callback.
struct Progress {
  std::atomic<std::int64_t> iterations = 0;
  /// NaN until an iteration has told it.
  std::atomic<double> relative_residual = std::numeric_limits<double>::quiet_NaN();
  /// Not 0 on any rank, it ends the solve with `Status::stopped`.
  const std::atomic<int>* stop = nullptr;
  /// Called on the thread that solves: at the start, and then up to every 10 ms. True, on any rank,
  /// stops the solve as `stop` does. So does an exception, which that rank's solve then throws.
  /// It must not communicate, use this solver's team, or wait for the GPU.
  std::function<bool(std::int64_t iterations, double relative_residual)> callback = {};
};

/// The result of a solve. It is the same on every rank.
struct Report {
  Status status = Status::converged;
  std::int64_t iterations = 0;  ///< Of all attempts.
  /// ||b - Ax|| / ||b|| of the x that was returned; 0 for b = 0.
  double relative_residual = 0;
  /// The same, with each row of A and b divided by that row's largest entry.
  double scaled_residual = 0;
  Method method = Method::cg;  ///< Of the last attempt, as is the preconditioner.
  Precond preconditioner = Precond::none;
  LoopMode loop = LoopMode::stream;
  /// The tree that ran, by dotted paths: {"precond.smoother.type", "ilu"}.
  OptionTree solver;
  std::vector<Attempt> attempts;
  std::optional<AmgHierarchy> amg;  ///< If that is the preconditioner.
  double null_space_share = 0;      ///< The part of ||b|| that was projected out.
  std::vector<std::string> warnings;
  Reused reused = Reused::nothing;
  Seconds seconds;
  std::int64_t rows = 0;
  std::int64_t nonzeros = 0;
  /// The most device memory that a worker has held for this solver.
  std::size_t peak_bytes = 0;
  /// Each iteration's relative residual, as the method estimated it.
  std::vector<double> history;
  /// A low estimate of the condition number, from `cg` with a diagonal preconditioner or none, or
  /// from `direct`. The error of x can be that many times the scaled residual.
  std::optional<double> condition_estimate;
  bool transposed = false;  ///< The system was A^T x = b, and the residuals are its own.
  /// The relative residual that the iterations started from, and the earlier solutions that went
  /// into that guess: 0 if it is the caller's.
  double initial_residual = 0;
  int earlier_solutions = 0;

  [[nodiscard]] bool converged() const { return is_success(status); }
};

/// With the keys of the program's `--report` that concern one solve. What a report lacks is null.
RONDO_API std::string to_json(const Report& report);

}  // namespace rondo

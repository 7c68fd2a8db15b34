#pragma once

#include "rondo/runtime/view.hpp"

namespace rondo {

/// How a solve ended. docs/statuses.md says what to do about each.
enum class Status {
  converged,       ///< The x that is returned meets the `Tolerances`.
  max_iterations,  ///< x is the last iterate.
  stagnated,       ///< The residual no longer falls. Here and below, x is the best one checked.
  breakdown,       ///< The method divided by zero, and restarting did not help.
  indefinite,      ///< The method needs a definite matrix or preconditioner, and found otherwise.
  not_finite,      ///< A number overflowed, or a user's function gave a NaN.
  stopped,         ///< A signal stopped the `rondo` program, or `Progress::stop` was set.
  /// The scaled residual meets the tolerance, and the plain one is as small as rounding allows.
  rounding_limit,
  singular,  ///< A factorisation found the matrix singular, and no x met the tolerance.
  too_slow,  ///< Of an attempt alone: it gave way to one that promised less work.
};

RONDO_HD constexpr bool is_success(Status status) {
  return status == Status::converged || status == Status::rounding_limit;
}

}  // namespace rondo

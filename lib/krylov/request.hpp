#pragma once

// What passes between the host and a solve on the device.

#include <cmath>
#include <cstdint>

#include "krylov/rate_watch.hpp"
#include "rondo/krylov/status.hpp"
#include "rondo/runtime/view.hpp"

namespace rondo::detail {

/// In pinned memory, where a worker's host can follow its device while that works.
struct LiveStatus {
  std::int64_t iterations;
  double relative_residual;
  int stop;  ///< From the host.
};

/// What ends an iteration that does not converge.
struct Limits {
  std::int64_t max_iterations = 0;
  /// The solve has stagnated if `patience` iterations do not multiply the residual by `gain`.
  std::int64_t patience = 0;
  double gain = 1;
  /// The largest row over the least. A sound iterate's residual can grow by that much.
  double row_spread = 1;
  /// For timing: nothing but `max_iterations` ends the solve.
  bool fixed = false;
};

/// The length of a step, and the beta that made its direction, which is 0 at a start.
struct CgStep {
  double alpha, beta;
};

/// Where an iteration tells of its progress.
struct Monitor {
  View<double> history;
  LiveStatus* live = nullptr;
  /// A power of two: the iterations between visits to `live`.
  int stride = 1;
  View<CgStep> steps;
};

/// As a report has them.
struct Residuals {
  double relative = 0, scaled = 0;
};

struct Request {
  const double* b = nullptr;
  double* x = nullptr;
  double rtol = 0;
  double atol = 0;
  Limits limits;
  /// As CG does, in the energy norm.
  bool minimises_error = false;
  /// At the iteration limit, return the best x rather than the last.
  bool prefer_best = false;
  /// Give up at once if the guess is so much worse than zero that rounding would swamp x.
  bool may_refuse_guess = true;
  /// Unless they are 0: give up at once if either of the guess's residuals is larger.
  Residuals bar;
  Monitor monitor;
  RateWatch watch;
  /// The method goes on from where it was `too_slow`, as if it had never ended. `x` is then no
  /// guess, but the best so far, with these residuals.
  bool continues = false;
  double relative_residual = 0, scaled_residual = 0;
};

/// Of the x that is returned.
struct Outcome {
  Status status = Status::converged;
  std::int64_t iterations = 0;
  double relative_residual = 0;
  /// The same with each row divided by its largest entry.
  double scaled_residual = 0;
  double null_space_share = 0;
  /// The part of the relative residual that lies in a null space, as last seen.
  double unreachable_residual = 0;
  /// The share of x that rounding leaves open, if that is too much for a success.
  double uncertainty = 0;
  /// The relative residual that rounding alone may leave; 0 if it has not been measured.
  double rounding = 0;
  RateWatch watch;
  bool input_is_valid = true;
  bool guess_is_refused = false;
  bool guess_misses_bar = false;
  bool is_final = true;         ///< No pass follows.
  double initial_residual = 0;  ///< The guess's relative one; 0 if the method continues.

  /// By which the residual has fallen.
  [[nodiscard]] double digits() const {
    const double gain = initial_residual / std::fmax(relative_residual, 1e-16);
    return gain > 1 && std::isfinite(gain) ? std::log10(gain) : 0;
  }
};

}  // namespace rondo::detail

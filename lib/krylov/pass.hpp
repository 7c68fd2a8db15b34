#pragma once

// A solve is a series of passes. Each starts from the true residual r, lets the method solve Ae = r
// as far as its own estimate says, and adds e to x. This is the state of one pass. It lives on the
// device, where one thread of each worker updates it, all from the same sums.
//
// Norms are of vectors multiplied by `scale`, so that squares neither overflow nor underflow.

#include <cmath>

#include "krylov/request.hpp"
#include "sparse/partition.hpp"

namespace rondo::detail {

/// 0 for 0/0, which a solve of fixed length meets when nothing is left to solve.
RONDO_HD inline double ratio(double a, double b) { return b == 0 ? 0 : a / b; }

/// The share of a residual that is rounding. A recurrence says nothing below it.
inline constexpr double kRounding = 1e-15;

/// Brings a norm near 1. It is a power of two, so that scaling b scales x and changes nothing else.
RONDO_HD inline double scale_for(double norm) {
  const double exponent = std::fmin(std::fmax(std::logb(norm), -1022.0), 1022.0);
  return norm == 0 ? 1 : std::scalbn(1.0, -static_cast<int>(exponent));
}

class Pass {
 public:
  enum class Ending { none, met, cycle, restart, failed, limit, too_slow, stopped };

  /// The method's gate: its pass goes on.
  int running = 0;

  // Set before a pass.
  Limits limits;
  Monitor monitor;
  double scale = 1;
  double b_norm = 1;
  /// One over each row's largest entry, and the factor that gives the scaled b the norm of b.
  const double* row_weights = nullptr;
  double weight_scale = 1;
  /// The pass is over when the estimate has reached `target`, and `reduction` times its first
  /// value but not less than `least_reduction` times it; and the scaled one `scaled_target`.
  double target = 0, scaled_target = 0, reduction = 1, least_reduction = 0;
  /// In its place, once the plain residual has been seen to hide the scaled one.
  double hidden_target = 0;
  bool is_hidden = false;
  double* stash = nullptr;    ///< Where to save x before it is corrected, if it is the best so far.
  bool resumes = false;       ///< The last pass only ended its cycle, or gave way.
  bool starts_afresh = true;  ///< Earlier estimates are no measure of this pass's progress.

  // Read after it.
  std::int64_t iterations = 0;  ///< Of all passes.
  std::int64_t first_iteration = 0;
  double estimate = 0;
  Ending ending = Ending::none;
  Status why = Status::stagnated;
  RateWatch watch;

  [[nodiscard]] RONDO_HD double scaled(Index i, double r) const {
    return r * (row_weights[i] * weight_scale);
  }

  /// A row's term of the scaled residual's square. It is 0, and costs no traffic, until the plain
  /// residual is near its target. A pass that gets there in one leap ends, and the next starts from
  /// the true residual: such a leap is what heavy rows make, and it leaves only their rounding.
  [[nodiscard]] RONDO_HD double scaled_square(Index i, double r) const {
    return is_near_ ? scaled(i, r) * scaled(i, r) : 0;
  }

  /// From the method, with the norm of the r that it starts from.
  RONDO_HD void begin(double norm) {
    target = std::fmin(std::fmax(target, least_reduction * norm), reduction * norm);
    estimate = peak_ = norm;
    first_iteration = iterations;
    if (starts_afresh) note_low(norm);
    is_near_ = norm <= kNear * target && !limits.fixed;
    running = 1;
    if (norm <= target && !limits.fixed) end(Ending::met);
  }

  /// From the method, after each iteration, with its estimates of the two residuals' norms.
  RONDO_HD void count(double norm, double scaled_norm = 0) {
    ++iterations;
    estimate = norm;
    publish();
    peak_ = std::fmax(peak_, norm);
    if (norm < limits.gain * low_) note_low(norm);
    if (!limits.fixed) {
      is_near_ |= norm <= kNear * target;
      is_hidden |= norm <= target && scaled_norm > scaled_target;
      if (norm <= target && scaled_norm <= (is_hidden ? hidden_target : scaled_target))
        end(Ending::met);
    }
    if (norm < (limits.fixed ? kNearUnderflow : kRounding) * peak_) end(Ending::met);
    const bool at_limit = iterations >= limits.max_iterations;
    if (at_limit) end(Ending::limit);
    if (!std::isfinite(norm)) fail(Status::not_finite);
    if (iterations - low_at_ > limits.patience || norm > kDiverged * limits.row_spread * low_) {
      fail(Status::stagnated);
    }
    if (!watch.count(norm, scaled_norm) && !at_limit) return;
    if (watch.review(std::fmax(target, kRounding * peak_), scaled_target)) end(Ending::too_slow);
  }

  /// Whether the iteration that is under way is one that visits the host.
  [[nodiscard]] RONDO_HD bool asks_host() const { return is_time_for_news(iterations + 1); }
  /// Whether this worker's host has asked for a stop. It is asked once in an iteration.
  [[nodiscard]] RONDO_HD bool sees_stop() const {
    return asks_host() && monitor.live != nullptr &&
           *static_cast<const volatile int*>(&monitor.live->stop) != 0;
  }
  /// Whether `count` would look at the scaled norm beside this one.
  [[nodiscard]] RONDO_HD bool needs_scaled(double norm) const { return is_near_ && norm <= target; }
  /// In place of `count`, when any worker's has.
  RONDO_HD void stop() { end(Ending::stopped); }

  /// The method cannot go on.
  RONDO_HD void fail(Status reason) { end(Ending::failed, reason); }
  /// The method cannot go on, but might from a fresh start.
  RONDO_HD void restart(Status reason) { end(Ending::restart, reason); }
  /// The residual has fallen further than the method's estimate can tell.
  RONDO_HD void end_in_rounding() {
    if (!limits.fixed) end(Ending::met);
  }
  /// The method wants the true residual, on its own schedule.
  RONDO_HD void end_cycle() { end(Ending::cycle); }

 private:
  static constexpr double kNear = 100;
  static constexpr double kDiverged = 1e14;
  /// CG may diverge once its squares underflow, so even fixed iterations start afresh before that.
  static constexpr double kNearUnderflow = 1e-100;

  /// The first reason stands.
  RONDO_HD void end(Ending how, Status reason = Status::stagnated) {
    const bool is_trouble = how == Ending::failed || how == Ending::restart;
    if (running == 0 || (limits.fixed && is_trouble)) return;
    running = 0;
    ending = how;
    why = reason;
  }

  RONDO_HD void note_low(double norm) {
    low_ = norm;
    low_at_ = iterations;
  }

  RONDO_HD void publish() {
    if (iterations <= static_cast<std::int64_t>(monitor.history.size())) {
      monitor.history[iterations - 1] = estimate / b_norm;
    }
    if (!is_time_for_news(iterations) || monitor.live == nullptr) return;
    monitor.live->relative_residual = estimate / b_norm;
    monitor.live->iterations = iterations;
  }

  /// The first iteration is one, or no stop would end a run of short solves.
  [[nodiscard]] RONDO_HD bool is_time_for_news(std::int64_t done) const {
    return ((done - 1) & (monitor.stride - 1)) == 0;
  }

  double peak_ = 0;
  double low_ = 0;
  std::int64_t low_at_ = 0;
  bool is_near_ = false;
};

}  // namespace rondo::detail

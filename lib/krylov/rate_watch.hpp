#pragma once

// Projects, on the device, the iterations that a method still needs, and holds them against a
// budget. It counts, and reads no clock, so that every run and every worker decide alike.

#include <cmath>
#include <cstdint>

#include "rondo/runtime/view.hpp"

namespace rondo::detail {

/// How fast a norm has fallen over about the last half of the iterations.
class Trend {
 public:
  RONDO_HD void note(double norm) { low_ = std::fmin(low_, norm); }

  /// The iterations from the least norm since the last review to `goal`; infinite if it does not
  /// fall.
  RONDO_HD double review(std::int64_t iteration, double goal) {
    const Mark now{iteration, low_};
    low_ = INFINITY;
    if (now.norm == INFINITY) return 0;
    if (older_.iteration == 0) older_ = newer_ = now;
    const Mark before = older_;
    if (2 * now.iteration >= 3 * newer_.iteration) older_ = newer_, newer_ = now;
    if (now.norm <= goal || now.iteration == before.iteration) return 0;
    if (now.norm >= before.norm) return INFINITY;
    return static_cast<double>(now.iteration - before.iteration) * std::log(now.norm / goal) /
           std::log(before.norm / now.norm);
  }

 private:
  struct Mark {
    std::int64_t iteration;
    double norm;
  };

  Mark older_{}, newer_{};
  double low_ = INFINITY;
};

/// What another method would cost, in this one's iterations.
struct Budget {
  double iterations = INFINITY;
  double if_idle = INFINITY;
  /// The share of all expected solves that come after this one.
  double repeats = 0;
  /// Until so many are done, it goes on in any case.
  std::int64_t trial = 0;
};

class RateWatch {
 public:
  Budget budget;
  std::int64_t done = 0;
  /// Those that are still needed at the present rate.
  double needed = INFINITY;
  /// At that rate it would not finish within any usual limit.
  bool is_idle = false;

  /// With the norms of the residual, and of the scaled one where that is known. True if a review is
  /// due.
  RONDO_HD bool count(double norm, double scaled_norm) {
    plain_.note(norm);
    if (scaled_norm > 0) scaled_.note(scaled_norm);
    return ++done >= next_review_;
  }

  /// True if the method should give way.
  RONDO_HD bool review(double goal, double scaled_goal) {
    needed = std::fmax(plain_.review(done, goal), scaled_.review(done, scaled_goal));
    is_idle = needed > kIdle;
    next_review_ = done < 8 ? 8 : done + (done < 16 ? 4 : done / 4);
    return done >= 8 && done > budget.trial &&
           projected() > (is_idle ? budget.if_idle : budget.iterations);
  }

  /// The iterations to weigh against another method. A Krylov method's residual rests and then
  /// drops, or drops and then rests, so the rate is believed only within a factor of the iterations
  /// that it was seen on. Later solves can wait for proof, and count the least of that.
  [[nodiscard]] RONDO_HD double projected() const {
    const auto seen = static_cast<double>(done);
    const double rest = std::fmin(std::fmax(needed, seen / kTrust), seen * kTrust);
    return (1 - budget.repeats) * rest + budget.repeats * (seen + seen / kTrust);
  }

 private:
  static constexpr double kTrust = 4;
  static constexpr double kIdle = 10000;

  Trend plain_, scaled_;
  std::int64_t next_review_ = 1;
};

}  // namespace rondo::detail

#pragma once

// The decisions of a solve, made on the device by one thread of each worker, all from the same
// sums.
//
// A solve is a series of passes. Each starts from the true residual r, lets the method solve Ae = r
// as far as its own estimate says, and adds e to x. Only the next true residual decides the status.
// Norms here are of vectors multiplied by `scale`, so that squares neither overflow nor underflow.

#include <cmath>
#include <cstdint>

#include "rondo/krylov/status.hpp"
#include "rondo/runtime/view.hpp"

namespace rondo::detail {

/// In pinned memory, between a worker's host and its device while that works.
struct Beacon {
  std::int64_t iterations;
  double relative_residual;
  int stop;  ///< From the host.
};

struct Request {
  const double* b = nullptr;
  double* x = nullptr;
  double rtol = 0;
  double atol = 0;
  std::int64_t max_iterations = 0;
  /// The solve has stagnated if `patience` iterations do not multiply the residual by `gain`.
  std::int64_t patience = 0;
  double gain = 1;
  /// For timing: nothing but `max_iterations` ends the solve.
  bool fixed = false;
  /// Go on after convergence while a few huge rows hide the residual of the others.
  bool polish = false;
  /// At the iteration limit, return the best x rather than the last.
  bool prefer_best = false;
  /// Give up at once if the guess is so much worse than zero that rounding would swamp x.
  bool may_refuse_guess = true;
  View<double> history;
  Beacon* beacon = nullptr;
  /// A power of two: the iterations between looks at the beacon.
  int stride = 1;
};

/// Of the x that is returned.
struct Outcome {
  Status status = Status::converged;
  std::int64_t iterations = 0;
  double relative_residual = 0;
  /// The same with each row divided by its largest entry; 0 where rows are alike.
  double scaled_residual = 0;
  bool residual_is_hidden = false;
  double null_space_share = 0;
  /// The part of the relative residual that lies in a null space, as last seen.
  double unreachable_residual = 0;
  bool input_is_finite = true;
  bool guess_is_refused = false;
  bool is_final = true;  ///< No pass follows.
};

/// 0 for 0/0, which a solve of fixed length meets when nothing is left to solve.
RONDO_HD inline double ratio(double a, double b) { return b == 0 ? 0 : a / b; }

class Control {
 public:
  int running = 0;  ///< The method's gate: its pass goes on.
  int going = 0;    ///< Another pass follows.
  Request request;
  Outcome outcome;
  double scale = 1;
  bool b_is_zero = false;
  bool keep = false;       ///< The current x is the one to return, and has not been stored.
  bool resumes = false;    ///< The last pass only ended its cycle.
  bool polishing = false;  ///< An x has converged, and this pass is for the rows that it hides.

  RONDO_HD void start(const Request& asked, double b_norm, bool input_is_finite) {
    *this = Control();
    request = asked;
    outcome.input_is_finite = input_is_finite && std::isfinite(b_norm);
    set_b_norm(outcome.input_is_finite ? b_norm : 1);
  }

  /// b and x have lost their parts in the null space: `removed` of b, which leaves `left`.
  RONDO_HD void projected(double removed, double left) {
    const double whole = std::hypot(removed, left);
    outcome.null_space_share = ratio(removed, whole);
    set_b_norm(left <= kRounding * whole ? 0 : left);
    keep = outcome.input_is_finite;
  }

  RONDO_HD void note_unreachable(double norm) {
    outcome.unreachable_residual = ratio(norm, b_norm_);
  }

  /// From the method, with the norm of the r that it starts from.
  RONDO_HD void begin_pass(double norm) {
    if (polishing) {
      pass_target_ = norm * std::fmin(std::fmax(tolerance() / scaled_now_, kRounding), 0.1);
      low_ = norm;
    }
    estimate_ = norm;
    pass_start_ = outcome.iterations;
    running = 1;
    if (norm <= pass_target_ && !request.fixed) end_pass(Ending::met);
  }

  /// From the method, after each iteration, with its estimate of the residual's norm.
  RONDO_HD void count(double estimate) {
    const std::int64_t done = ++outcome.iterations;
    estimate_ = estimate;
    publish(done, estimate);
    if (estimate < request.gain * low_) {
      low_ = estimate;
      low_at_ = done;
    }
    if (estimate <= pass_target_ && !request.fixed) return end_pass(Ending::met);
    if (done >= request.max_iterations) return end_pass(Ending::limit);
    if (!std::isfinite(estimate)) return fail(Status::not_finite);
    if (done - low_at_ > request.patience || estimate > kDiverged * low_) fail(Status::stagnated);
  }

  /// Whether this worker's host has asked for a stop. It is asked once in an iteration.
  [[nodiscard]] RONDO_HD bool sees_stop() const {
    return is_time_for_news(outcome.iterations + 1) &&
           *static_cast<const volatile int*>(&request.beacon->stop) != 0;
  }
  /// Whether a solve of fixed length has overflowed, or nearly. Any other would have ended.
  [[nodiscard]] RONDO_HD bool is_astray() const { return request.fixed && !(estimate_ < 1e120); }
  /// In place of `count`, when any worker's has.
  RONDO_HD void stop() { end_pass(Ending::stopped); }

  /// The method cannot go on.
  RONDO_HD void fail(Status why) { end_pass(Ending::failed, why); }
  /// The method cannot go on, but might from a fresh start.
  RONDO_HD void restart(Status why) { end_pass(Ending::restart, why); }
  /// The method wants the true residual, on its own schedule.
  RONDO_HD void end_cycle() { end_pass(Ending::cycle); }

  /// With the true residual's norm, and that of the rows scaled alike over b's.
  RONDO_HD void judge(double residual, double scaled) {
    const bool first = ending_ == Ending::none;
    const double before = residual_;
    const double best = first ? INFINITY : best_;
    residual_ = residual;
    scaled_now_ = scaled;
    going = 0;
    if (!outcome.input_is_finite) return finish(Status::not_finite);
    if (b_is_zero) {
      keep = true;
      return finish(Status::converged);
    }
    if (polishing) {
      judge_polish();
      if (ending_ != Ending::stopped) return;
      going = 0;
      return finish(Status::stopped);
    }

    const bool at_limit = outcome.iterations >= request.max_iterations;
    const bool accepted =
        residual < best || (at_limit && !request.prefer_best && std::isfinite(residual));
    if (!first) keep = accepted;
    if (first || accepted) accept();
    if (ending_ == Ending::stopped) return finish(Status::stopped);
    if (residual <= target_ && !request.fixed) {
      // A warm start can be close by the rows scaled alike too, and yet be all of the last answer.
      const bool stale = scaled > 10 * tolerance() && scaled > kHiding * outcome.relative_residual;
      polishing = request.polish && (outcome.residual_is_hidden || stale) && !at_limit;
      going = polishing;
      resumes = false;
      low_at_ = outcome.iterations;
      stalls_ = 0;
      return finish(Status::converged);
    }
    outcome.guess_is_refused =
        first && request.may_refuse_guess && !at_limit && !(residual < kHopeless * b_norm_);
    if (outcome.guess_is_refused || !std::isfinite(residual)) return finish(Status::not_finite);
    if (at_limit) return finish(Status::max_iterations);
    if (ending_ == Ending::failed) return give_up(why_);

    // The estimate has drifted from the truth: rounding has had its say.
    const bool misled = ending_ == Ending::met || (!first && estimate_ < 0.5 * residual);
    const bool idle =
        outcome.iterations == pass_start_ || std::fabs(residual - before) < 1e-5 * residual;
    stalls_ = residual < 0.9 * best ? 0 : stalls_ + (misled || idle || ending_ == Ending::restart);
    if (stalls_ >= kMostStalls && !request.fixed) {
      return give_up(ending_ == Ending::restart ? why_ : Status::stagnated);
    }
    if (first || misled) low_ = residual;
    pass_target_ = ending_ == Ending::met ? std::fmax(0.5 * target_, 1e-3 * residual)
                                          : std::fmax(target_, kRounding * residual);
    resumes = ending_ == Ending::cycle && !misled;
    going = 1;
  }

 private:
  enum class Ending { none, met, cycle, restart, failed, limit, stopped };

  static constexpr double kRounding = 1e-15;
  static constexpr double kDiverged = 1e14;
  static constexpr double kHopeless = 1e15;
  static constexpr double kHiding = 1e6;
  static constexpr int kMostStalls = 3;

  RONDO_HD void set_b_norm(double b_norm) {
    b_is_zero = b_norm == 0;
    // A power of two, so that scaling b scales x and changes nothing else.
    scale =
        b_is_zero ? 1 : std::scalbn(1.0, -static_cast<int>(std::fmax(std::logb(b_norm), -1022.0)));
    b_norm_ = b_norm * scale;
    target_ = std::fmax(request.rtol * b_norm_, request.atol * scale);
  }

  [[nodiscard]] RONDO_HD double tolerance() const { return target_ / b_norm_; }

  RONDO_HD void end_pass(Ending ending, Status why = Status::stagnated) {
    const bool is_trouble = ending == Ending::failed || ending == Ending::restart;
    if (running == 0 || (request.fixed && is_trouble)) return;
    running = 0;
    ending_ = ending;
    why_ = why;
  }

  RONDO_HD void publish(std::int64_t done, double estimate) {
    if (done <= static_cast<std::int64_t>(request.history.size())) {
      request.history[done - 1] = estimate / b_norm_;
    }
    if (!is_time_for_news(done)) return;
    request.beacon->relative_residual = estimate / b_norm_;
    request.beacon->iterations = done;
  }

  [[nodiscard]] RONDO_HD bool is_time_for_news(std::int64_t done) const {
    return (done & (request.stride - 1)) == 0;
  }

  RONDO_HD void accept() {
    best_ = residual_;
    outcome.relative_residual = residual_ / b_norm_;
    outcome.scaled_residual = scaled_now_;
    outcome.residual_is_hidden = residual_ <= target_ && scaled_now_ > std::sqrt(tolerance());
  }

  RONDO_HD void judge_polish() {
    const bool gained = scaled_now_ < 0.5 * outcome.scaled_residual;
    keep = residual_ <= target_ && scaled_now_ < outcome.scaled_residual;
    if (keep) accept();
    stalls_ = keep && gained ? 0 : stalls_ + (ending_ != Ending::cycle);
    resumes = ending_ == Ending::cycle;
    going = outcome.scaled_residual > 10 * tolerance() && stalls_ < kMostStalls &&
            std::isfinite(residual_) && ending_ != Ending::failed &&
            outcome.iterations < request.max_iterations &&
            outcome.iterations - low_at_ <= request.patience;
  }

  RONDO_HD void finish(Status status) { outcome.status = status; }

  /// Once only rounding is left of the residual, a method's trouble says nothing of the matrix.
  RONDO_HD void give_up(Status why) {
    finish(best_ <= 1e3 * kRounding * b_norm_ ? Status::stagnated : why);
  }

  double b_norm_ = 0;
  double target_ = 0;
  double pass_target_ = 0;
  double estimate_ = 0;
  double residual_ = 0;
  double scaled_now_ = 0;
  double best_ = 0;
  double low_ = 0;
  std::int64_t low_at_ = 0;
  std::int64_t pass_start_ = 0;
  int stalls_ = 0;
  Ending ending_ = Ending::none;
  Status why_ = Status::stagnated;
};

}  // namespace rondo::detail

#pragma once

// The decisions between the passes of a solve, from true residuals alone: whether x is an answer,
// which x is the best so far, and what the next pass must reach. docs/statuses.md states the rule.

#include "krylov/pass.hpp"

namespace rondo::detail {

class Verdict {
 public:
  Pass pass;
  int going = 0;   ///< Another pass follows.
  int doubts = 0;  ///< The gate of `note_rounding`: the residual may be no more than rounding.
  /// The pass that follows, or has just ended, is a probe. It solves for noise of the size of
  /// rounding, to see how far that moves x: heavy rows that nearly depend on each other, as stiff
  /// ties do, hide a wrong x from both residuals.
  int probes = 0;
  Request request;
  Outcome outcome;
  bool b_is_zero = false;
  bool has_inactive_rows = false;  ///< Then x is zeroed for a zero b before the first residual.

  /// With the norms of b, and of b with its rows scaled.
  RONDO_HD void start(const Request& asked, const double* row_weights, double b_norm,
                      double scaled_b_norm, bool input_is_valid) {
    *this = Verdict();
    request = asked;
    pass.limits = asked.limits;
    pass.monitor = asked.monitor;
    pass.row_weights = row_weights;
    pass.watch = asked.watch;
    outcome.relative_residual = asked.relative_residual;
    outcome.scaled_residual = asked.scaled_residual;
    outcome.input_is_valid = input_is_valid && std::isfinite(b_norm);
    measure_against(outcome.input_is_valid ? b_norm : 1, scaled_b_norm);
  }

  /// b and x have lost their parts in the null space: `removed` of b, which leaves `left`.
  RONDO_HD void projected(double removed, double left, double scaled_left) {
    const double whole = std::hypot(removed, left);
    outcome.null_space_share = ratio(removed, whole);
    measure_against(left <= kRounding * whole ? 0 : left, scaled_left);
    keep(outcome.input_is_valid);
  }

  RONDO_HD void note_unreachable(double norm) {
    outcome.unreachable_residual = ratio(norm, pass.b_norm);
  }

  /// With the norms of the true residual and of the scaled one. It decides, or sets `doubts`.
  RONDO_HD void note_residual(double plain, double scaled) {
    if (probes != 0) return void(doubts = 1);
    // The guesses of inactive rows may drive the others.
    if (b_is_zero && has_inactive_rows && plain > 0) {
      b_is_zero = false;
      keep(outcome.input_is_valid);
      pass.weight_scale = plain / scaled;
      set_targets(scaled = plain);
    }
    plain_ = plain;
    scaled_ = scaled;
    const bool meets_both = plain <= target_ && scaled <= scaled_target_;
    doubts = !meets_both && !request.limits.fixed &&
             (plain <= target_ || scaled <= scaled_target_ || has_misled(plain));
    if (doubts == 0) decide(0);
  }

  /// With the norm of what rounding may leave of a residual, and the sum of |b_i r_i|. Rounding
  /// that swallows b is no excuse: that is how a singular system's huge x looks. After a probe,
  /// only the share by which it has `moved` x counts.
  RONDO_HD void note_rounding(double rounding, double swallowed, double moved) {
    doubts = 0;
    if (probes != 0) return end_probe(moved);
    const bool spares_b = swallowed <= kMostSwallowed * pass.b_norm * pass.b_norm;
    decide(spares_b && std::isfinite(rounding) ? rounding : 0);
  }

  /// A scaled residual of this size in every row would still meet the tolerance with room to spare.
  [[nodiscard]] RONDO_HD double harmless_in_each_of(double rows) const {
    return scaled_target_ / (kLeeway * std::sqrt(rows));
  }

  /// Whether the current x is the one to return, and has not been stored.
  [[nodiscard]] RONDO_HD bool keeps() const { return pass.stash != nullptr; }
  RONDO_HD void keep(bool keeps) { pass.stash = keeps ? request.x : nullptr; }

 private:
  using Ending = Pass::Ending;

  /// By which the scaled residual may exceed the tolerance.
  static constexpr double kLeeway = 10;
  static constexpr double kDefaultRtol = 1e-8;
  static constexpr double kMostSwallowed = 0.01;
  static constexpr double kMostUncertainty = 1e-4;
  static constexpr double kHopeless = 1e15;
  static constexpr int kMostStalls = 3;

  RONDO_HD void measure_against(double b_norm, double scaled_b_norm) {
    b_is_zero = b_norm == 0;
    pass.scale = scale_for(b_norm);
    const double weight_scale = b_norm / scaled_b_norm;
    pass.weight_scale = std::isfinite(weight_scale) ? weight_scale : 1;
    set_targets(b_norm * pass.scale);
  }

  // Heavy rows inflate the norm of b, and so atol over it can be far too strict for the others.
  RONDO_HD void set_targets(double b_norm) {
    pass.b_norm = b_norm;
    const double absolute = request.atol * pass.scale;
    target_ = std::fmax(request.rtol * b_norm, absolute);
    const bool atol_decides = absolute > request.rtol * b_norm;
    scaled_target_ = kLeeway * std::fmax(target_, atol_decides ? kDefaultRtol * b_norm : 0);
  }

  /// Whether the method's estimate has drifted from the truth.
  [[nodiscard]] RONDO_HD bool has_misled(double residual) const {
    return pass.ending == Ending::met ||
           (pass.ending != Ending::none && pass.estimate < 0.5 * residual);
  }

  RONDO_HD void decide(double rounding) {
    going = 0;
    outcome.iterations = pass.iterations;
    outcome.watch = pass.watch;
    if (!outcome.input_is_valid) return finish(Status::not_finite);
    if (b_is_zero) {
      keep(true);
      return finish(Status::converged);
    }

    const bool first = pass.ending == Ending::none;
    const bool is_guess = first && !request.continues;
    if (is_guess) {
      outcome.initial_residual = plain_ / pass.b_norm;
      const Residuals& bar = request.bar;
      outcome.guess_misses_bar = bar.relative > 0 && !(outcome.initial_residual <= bar.relative &&
                                                       scaled_ <= bar.scaled * pass.b_norm);
      if (outcome.guess_misses_bar) return finish(Status::not_finite);
    }
    if (first && request.continues)
      best_ = pass.b_norm * std::fmax(outcome.relative_residual, outcome.scaled_residual / kLeeway);
    const bool at_limit = pass.iterations >= request.limits.max_iterations;
    const bool is_finite = std::isfinite(plain_) && std::isfinite(scaled_);
    // One number for both residuals, in which rounding counts for nothing.
    const double excess = std::fmax(plain_ - rounding, 0.0);
    const double error = is_finite ? std::fmax(excess, scaled_ / kLeeway) : INFINITY;
    const bool succeeds =
        is_finite && excess <= target_ && scaled_ <= scaled_target_ && !request.limits.fixed;
    const double best = best_;
    const bool takes_last = at_limit && !request.prefer_best && is_finite;
    const bool accepted = has_answer_ ? succeeds && plain_ <= target_ &&
                                            scaled_ < pass.b_norm * outcome.scaled_residual
                                      : succeeds || error < best || takes_last;
    if (rounding > 0 && plain_ <= kLeeway * pass.b_norm * outcome.relative_residual)
      outcome.rounding = rounding / pass.b_norm;
    if (!is_guess) keep(accepted);
    if (is_guess || accepted) {
      best_ = error;
      outcome.relative_residual = plain_ / pass.b_norm;
      outcome.scaled_residual = scaled_ / pass.b_norm;
      has_answer_ = succeeds && plain_ <= target_;
      if (has_answer_) finish(Status::converged);
    }

    if (pass.ending == Ending::stopped) return void(outcome.status = Status::stopped);
    if (succeeds) pass.watch.budget = {};
    if (succeeds && !has_answer_ && !at_limit) return start_probe();
    pass.is_hidden |= excess <= target_ && scaled_ > scaled_aim(false);
    const bool falls_short = scaled_ > scaled_aim(pass.is_hidden);
    // An answer is improved only while that is easy.
    const bool is_cut_short = pass.ending == Ending::met || pass.ending == Ending::cycle;
    if (has_answer_ && !(is_cut_short && accepted && falls_short)) return;
    outcome.guess_is_refused =
        is_guess && request.may_refuse_guess && !at_limit && !(plain_ < kHopeless * pass.b_norm);
    if (outcome.guess_is_refused || !is_finite) return finish(Status::not_finite);
    if (at_limit) return finish(Status::max_iterations);
    if (pass.ending == Ending::failed) return give_up(pass.why);
    if (pass.ending == Ending::too_slow) return finish(Status::too_slow);

    const bool misled = has_misled(excess);
    const bool idle =
        pass.iterations == pass.first_iteration || std::fabs(error - last_) < 1e-5 * error;
    const bool restarted = pass.ending == Ending::restart;
    last_ = error;
    stalls_ = error < 0.9 * best ? 0 : stalls_ + (misled || idle || restarted);
    if (stalls_ >= kMostStalls && !request.limits.fixed) {
      return give_up(restarted ? pass.why : Status::stagnated);
    }
    aim(pass.ending == Ending::met || excess <= target_, rounding);
    pass.starts_afresh = first || misled;
    pass.resumes = first ? request.continues : pass.ending == Ending::cycle && !misled;
    going = 1;
  }

  /// Where a solve that is going well ends. A method that minimises the residual leaves a smooth
  /// one: at the full leeway, the error on a rod of 1,000 rows is 6e-4. It goes further where heavy
  /// rows have hidden others, as the norm of b then says little of x.
  [[nodiscard]] RONDO_HD double scaled_aim(bool is_hidden) const {
    return scaled_target_ * (request.minimises_error ? 1 : is_hidden ? 0.02 : 0.2);
  }

  /// A pass that `refines` an x which seemed done aims lower, so that it is the last. It must cut
  /// the plain residual by as much as the scaled one is too large, as GMRES knows only the first.
  RONDO_HD void aim(bool refines, double rounding) {
    const double spare = refines ? 0.5 : 1;
    pass.target = spare * std::fmax(target_, 0.5 * rounding);
    pass.least_reduction = refines ? 1e-3 : 0;
    pass.scaled_target = std::fmax(spare * scaled_aim(false), kRounding * pass.b_norm);
    pass.hidden_target = std::fmax(spare * scaled_aim(true), kRounding * pass.b_norm);
    const bool is_in_reach = outcome.unreachable_residual * pass.b_norm < 0.5 * plain_;
    const bool lacks_scaled = refines && scaled_ > scaled_aim(pass.is_hidden) && is_in_reach;
    pass.reduction =
        lacks_scaled
            ? std::fmin((pass.is_hidden ? pass.hidden_target : pass.scaled_target) / scaled_, 0.5)
            : 1;
  }

  RONDO_HD void start_probe() {
    probes = going = 1;
    pass.target = pass.scaled_target = pass.hidden_target = INFINITY;
    pass.reduction = 1e-3;
    pass.starts_afresh = true;
    pass.resumes = false;
  }

  /// The x from before the probe has been stored, and stays.
  RONDO_HD void end_probe(double moved) {
    probes = going = 0;
    keep(false);
    outcome.iterations = pass.iterations;
    if (pass.ending == Ending::stopped) return finish(Status::stopped);
    if (pass.ending == Ending::limit) return finish(Status::max_iterations);
    // A method that restarts has one cycle, in which it must have gained a digit.
    const bool has_gained = pass.ending == Ending::cycle && pass.estimate <= 100 * pass.target;
    if (pass.ending != Ending::met && !has_gained) return finish(pass.why);
    if (moved <= std::fmax(kMostUncertainty, scaled_target_ / pass.b_norm))
      return finish(Status::rounding_limit);
    outcome.uncertainty = moved < 1 ? moved : 1;
    finish(Status::stagnated);
  }

  RONDO_HD void finish(Status status) {
    if (!has_answer_ || is_success(status)) outcome.status = status;
  }

  /// Once only rounding is left of the residual, a method's trouble says nothing of the matrix.
  RONDO_HD void give_up(Status why) {
    finish(best_ <= 1e3 * kRounding * pass.b_norm ? Status::stagnated : why);
  }

  double target_ = 0, scaled_target_ = 0;
  double plain_ = 0, scaled_ = 0;
  double best_ = INFINITY, last_ = 0;
  int stalls_ = 0;
  bool has_answer_ = false;  ///< The x to return has converged.
};

}  // namespace rondo::detail

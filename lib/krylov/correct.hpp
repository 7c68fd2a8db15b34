#pragma once

// What the kernel files of all methods need.

#include "krylov/method.hpp"
#include "op/product.hpp"

namespace rondo::detail {

template <class Correction>
struct AddCorrection {
  const Pass* pass;
  double* x;
  Correction correction;

  RONDO_HD void operator()(Index i) const {
    const double before = x[i];
    const double after = before + correction(i) / pass->scale;
    if (pass->stash != nullptr) pass->stash[i] = before;
    x[i] = after;
  }
};

/// x += `correction(i)`, after the x before it has been stored if it is the best so far.
template <class Correction>
void correct(const System& system, double* x, Correction correction) {
  for_each(system.queue(), system.rows(), AddCorrection<Correction>{system.pass, x, correction});
}

/// The `then` of the sum that counts an iteration. A request to stop travels with that sum, so all
/// workers stop on the same trip, and no message more is sent.
template <class Then>
struct Counting {
  Pass* pass;
  Then then;

  [[nodiscard]] RONDO_HD bool flag() const { return pass->sees_stop(); }

  template <int N>
  RONDO_HD void operator()(const Sums<N>& with_flag) const {
    if (with_flag[N - 1] != 0) return pass->stop();
    Sums<N - 1> total;
    for (int k = 0; k < N - 1; ++k) total[k] = with_flag[k];
    then(total);
  }
};

template <class Then>
Counting<Then> counting(Pass* pass, Then then) {
  return {pass, then};
}

/// Remembers the sign of the first number that it is shown. A definite form, positive or negative,
/// never shows another.
struct OneSign {
  double sign;

  RONDO_HD bool admits(double value) {
    if (sign == 0) sign = value < 0 ? -1 : 1;
    return sign * value > 0;
  }
};

/// Why a number that should have had a sign did not.
RONDO_HD inline Status not_definite(double value) {
  return std::isfinite(value) ? Status::indefinite : Status::not_finite;
}

}  // namespace rondo::detail

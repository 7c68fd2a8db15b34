#pragma once

// The extreme eigenvalues of M^-1 A, as far as CG has seen them, from its own scalars: the
// incremental estimates of Meurant and Tichy (Numerical Algorithms 82, 2019). Both lie within the
// spectrum, and come within about a tenth of the Ritz values, so single precision will do.

#include <cmath>

#include "rondo/runtime/view.hpp"

namespace rondo::detail {

/// Zeros are its start.
class RitzValues {
 public:
  /// With an iteration's step, and the beta that made its direction.
  RONDO_HD void note(double step, double beta) {
    if (unit_ == 0) {
      unit_ = 1 / step;
      greatest_ = inverse_least_ = {1, 1};
      inverse_step_ = tau_ = 1;
      return;
    }
    const auto alpha = static_cast<float>(step * unit_);
    const float carried = static_cast<float>(beta) * inverse_step_;
    const float coupling = carried * inverse_step_;
    inverse_step_ = 1 / alpha;
    greatest_.extend(inverse_step_ + carried, coupling * greatest_.last);
    sigma_ = std::sqrt(alpha * carried) *
             (std::sqrt(1 - inverse_least_.last) * sigma_ + std::sqrt(inverse_least_.last) * tau_);
    tau_ = alpha * (carried * tau_ + 1);
    inverse_least_.extend(tau_, sigma_ * sigma_);
  }

  [[nodiscard]] RONDO_HD double ratio() const { return greatest_.value * inverse_least_.value; }

 private:
  /// Of a growing symmetric matrix, with the square of its vector's last entry.
  struct LargestEigenvalue {
    float value, last;

    /// The best combination of that vector and a new row.
    RONDO_HD void extend(float diagonal, float coupling_squared) {
      const float gap = value - diagonal;
      const float root = std::sqrt(gap * gap + 4 * coupling_squared);
      const float gain = gap > 0 ? 2 * coupling_squared / (root + gap) : (root - gap) / 2;
      last = root > gain ? gain / root : 1;
      value += gain;
    }
  };

  double unit_;  ///< One over the first step.
  LargestEigenvalue greatest_, inverse_least_;
  float inverse_step_, sigma_, tau_;
};

}  // namespace rondo::detail

// The incremental estimates of the extreme Ritz values by Meurant and Tichy (Numerical Algorithms
// 82, 2019): of the greatest from the Lanczos matrix, and of the least from its inverse.

#include "krylov/condition.hpp"

#include <cmath>

namespace rondo::detail {
namespace {

/// Of a growing symmetric matrix, with the square of its vector's last entry.
struct LargestEigenvalue {
  double value = 1, last = 1;

  /// The best combination of that vector and a new row.
  void extend(double diagonal, double coupling_squared) {
    const double gap = value - diagonal;
    const double root = std::sqrt(gap * gap + 4 * coupling_squared);
    const double gain = gap > 0 ? 2 * coupling_squared / (root + gap) : (root - gap) / 2;
    last = root > gain ? gain / root : 1;
    value += gain;
  }
};

/// For one Krylov space, in units of its first step.
struct RitzValues {
  double first_alpha = 1;
  LargestEigenvalue greatest, inverse_least;
  double last_alpha = 1, sigma = 0, tau = 1;

  void extend(const CgStep& step) {
    const double alpha = step.alpha / first_alpha;
    const double carried = step.beta / last_alpha;
    greatest.extend(1 / alpha + carried, carried / last_alpha * greatest.last);
    sigma = std::sqrt(alpha * carried) *
            (std::sqrt(1 - inverse_least.last) * sigma + std::sqrt(inverse_least.last) * tau);
    tau = alpha * (carried * tau + 1);
    inverse_least.extend(tau, sigma * sigma);
    last_alpha = alpha;
  }
};

}  // namespace

double condition_seen_by(std::span<const CgStep> steps) {
  double condition = 0;
  RitzValues ritz;
  for (const CgStep& step : steps) {
    step.beta == 0 ? void(ritz = {step.alpha}) : ritz.extend(step);
    condition = std::fmax(condition, ritz.greatest.value * ritz.inverse_least.value);
  }
  return condition;
}

}  // namespace rondo::detail

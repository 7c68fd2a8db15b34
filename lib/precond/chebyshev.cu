// A fixed number of steps of Chebyshev's iteration on D^-1 A (Saad, Iterative Methods for Sparse
// Linear Systems, Algorithm 12.1), for the interval from a fraction of the largest eigenvalue up to
// it. It needs no reduction. The number of steps is odd: the polynomial then stays positive beyond
// the interval, so that a low estimate costs iterations but never makes M indefinite.

#include <cmath>

#include "precond/preconditioner.hpp"
#include "sparse/hash.hpp"
#include "sparse/product.hpp"

namespace rondo::detail {
namespace {

constexpr int kSteps = 5;
constexpr double kIntervalRatio = 60;
// From a random start, this many steps of the power method come within about 5% on grids.
constexpr int kPowerSteps = 20;
constexpr double kMargin = 1.1;

/// Of the power method: the last growth, signed as the Rayleigh quotient is.
struct Estimate {
  double largest;
  double inverse_norm;
};

class Chebyshev : public Preconditioner {
 public:
  Chebyshev(Operator& a, SumWorkspace& sums)
      : a_(a),
        sums_(sums),
        diagonal_(a.matrix() != nullptr ? make_jacobi(*a.matrix(), false) : make_identity(a)),
        estimate_(a.worker().queue(), 1),
        other_(a.worker().queue(), a.rows()),
        step_(a.worker().queue(), a.rows()) {
    estimate();
  }

  void update() override {
    diagonal_->update();
    estimate();
  }

  void apply(const double* r, double* z) override {
    constexpr double kCentre = (1 + 1 / kIntervalRatio) / 2;
    constexpr double kHalfWidth = (1 - 1 / kIntervalRatio) / 2;
    constexpr double kSigma = kCentre / kHalfWidth;
    const Scaling inverse = *diagonal_->scaling();
    const Estimate* const top = estimate_.data();
    double* const d = step_.data();
    for_each(a_.worker().queue(), a_.rows(),
             [=] RONDO_HD(Index i) { z[i] = d[i] = inverse(i, r[i]) / (kCentre * top->largest); });
    double rho = 1 / kSigma;
    double* from = z;
    double* to = other_.data();
    for (int step = 1; step < kSteps; ++step, std::swap(from, to)) {
      const double next_rho = 1 / (2 * kSigma - rho);
      const double of_step = next_rho * rho;
      const double of_residual = 2 * next_rho / kHalfWidth;
      product(a_, from, [=] RONDO_HD(Index i, double az) {
        const double di = of_step * d[i] + of_residual / top->largest * inverse(i, r[i] - az);
        to[i] = from[i] + di;
        d[i] = di;
      });
      rho = next_rho;
    }
  }

  // Norms are weighted by |D|, in which D^-1 A is symmetric if A is.
  void estimate() {
    a_.worker().barrier();
    const Scaling inverse = *diagonal_->scaling();
    Estimate* const top = estimate_.data();
    const GlobalIndex first = a_.first_row();
    double* v = other_.data();
    double* next = step_.data();
    single(a_.worker().queue(), [=] RONDO_HD() { *top = {1, 1}; });
    for_each(a_.worker().queue(), a_.rows(), [=] RONDO_HD(Index i) {
      v[i] = (uniform(first + i) - 0.5) * std::sqrt(std::fabs(inverse(i, 1)));
    });
    for (int step = 0; step < kPowerSteps; ++step, std::swap(v, next)) {
      product_sum<2>(
          sums_, a_, v,
          [=] RONDO_HD(Index i, double av) {
            const double weight = 1 / std::fabs(inverse(i, 1));
            const double grown = next[i] = inverse(i, av) * top->inverse_norm;
            return Sums<2>{{weight * grown * grown, weight * grown * v[i]}};
          },
          [=] RONDO_HD(const Sums<2>& total) {
            const double norm = std::sqrt(total[0]);
            if (norm > 0) *top = {std::copysign(kMargin * norm, total[1]), 1 / norm};
          });
    }
    a_.worker().queue().synchronize();
  }

 private:
  Operator& a_;
  SumWorkspace& sums_;
  std::unique_ptr<Preconditioner> diagonal_;
  Buffer<Estimate> estimate_;
  Buffer<double> other_, step_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_chebyshev(Operator& a, SumWorkspace& sums) {
  static_assert(kSteps % 2 == 1, "the last step must land in z");
  return std::make_unique<Chebyshev>(a, sums);
}

}  // namespace rondo::detail

// A fixed number of steps of Chebyshev's iteration on D^-1 A (Saad, Iterative Methods for Sparse
// Linear Systems, Algorithm 12.1), for the interval from a fraction of the largest eigenvalue up to
// it. It needs no reduction. The number of steps is odd: the polynomial then stays positive beyond
// the interval, so that a low estimate costs iterations but never makes M indefinite.

#include <cmath>
#include <numbers>

#include "op/product.hpp"
#include "op/registry.hpp"
#include "sparse/hash.hpp"

namespace rondo::detail {
namespace {

constexpr int kSteps = 5;
static_assert(kSteps % 2 == 1, "the last step must land in z");
constexpr double kIntervalRatio = 60;
// From a random start, this many steps of the power method come within about 5% on grids.
constexpr int kPowerSteps = 20;
constexpr double kMargin = 1.1;

/// Of the power method: the last growth, signed as the Rayleigh quotient is.
struct Estimate {
  double largest;
  double inverse_norm;
};

std::unique_ptr<Operator> make_diagonal(const Problem& problem) {
  OptionTree tree{{"d.type", problem.a.matrix() != nullptr ? "jacobi" : "none"}};
  return make_part({problem.a, problem.sums, problem.traits}, {tree, "d"});
}

class Chebyshev : public Operator {
 public:
  Chebyshev(const Problem& problem, const Options&)
      : Operator(problem.a.worker(), problem.a.partition()),
        a_(problem.a),
        sums_(problem.sums),
        diagonal_(adopt(make_diagonal(problem))),
        estimate_(queue(), 1),
        top_(estimate_.data()),
        other_(queue(), rows()),
        step_(queue(), rows()) {
    estimate();
  }

  /// The same polynomial in D^-1 A^T.
  Chebyshev(const Problem& problem, const Options& options, const Chebyshev& original)
      : Operator(problem.a.worker(), problem.a.partition()),
        a_(problem.a),
        sums_(problem.sums),
        diagonal_(adopt(original.diagonal_.transposed(problem, options))),
        top_(original.top_),
        other_(queue(), rows()),
        step_(queue(), rows()) {}

  std::unique_ptr<Operator> transposed(const Problem& problem, const Options& options) override {
    return std::make_unique<Chebyshev>(problem, options, *this);
  }

  void update() override {
    Operator::update();
    if (!estimate_.empty()) estimate();
  }

  void apply(const double* r, double* z) override {
    constexpr double kCentre = (1 + 1 / kIntervalRatio) / 2;
    constexpr double kHalfWidth = (1 - 1 / kIntervalRatio) / 2;
    constexpr double kSigma = kCentre / kHalfWidth;
    const Scaling inverse = *diagonal_.diagonal();
    const Estimate* const top = top_;
    double* const d = step_.data();
    for_each(queue(), rows(),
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
    worker().barrier();
    const Scaling inverse = *diagonal_.diagonal();
    Estimate* const top = estimate_.data();
    const GlobalIndex first = a_.first_row();
    double* v = other_.data();
    double* next = step_.data();
    single(queue(), [=] RONDO_HD() { *top = {1, 1}; });
    for_each(queue(), rows(), [=] RONDO_HD(Index i) {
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
    queue().synchronize();
  }

 private:
  Operator& a_;
  SumWorkspace& sums_;
  Operator& diagonal_;
  Buffer<Estimate> estimate_;  ///< Empty in a transpose.
  const Estimate* top_;
  Buffer<double> other_, step_;
};

/// As a smoother: the reciprocal roots of the polynomial on the top of a spectrum that ends by 1.
/// Large and small ones alternate, so that no partial product grows.
std::vector<double> chebyshev_steps(int degree, bool has_weak_diagonal) {
  const double bottom = (has_weak_diagonal ? 0.2 : 0.3) / degree;
  std::vector<double> weights;
  for (int step = 0; step < degree; ++step) {
    const int k = step % 2 == 0 ? step / 2 : degree - 1 - step / 2;
    const double cosine = std::cos(std::numbers::pi * (k + 0.5) / degree);
    weights.push_back(2 / (1 + bottom + (1 - bottom) * cosine));
  }
  return weights;
}

const Registration chebyshev(
    {.name = "chebyshev",
     .help = "Five steps of Chebyshev's iteration; as a smoother, one for each sweep",
     .is = {.shares_transpose = true, .only_multiplies = true},
     .needs_matrix = false,
     .make = make_new<Chebyshev>,
     .smoothing_steps = chebyshev_steps});

}  // namespace
}  // namespace rondo::detail

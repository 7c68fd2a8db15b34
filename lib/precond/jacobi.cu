// The diagonal preconditioners.

#include <cmath>

#include "op/registry.hpp"
#include "rondo/runtime/error.hpp"
#include "sparse/find.hpp"

namespace rondo::detail {
namespace {

enum class Divisor { one, diagonal, magnitude, row_norm };

class Jacobi : public Operator {
 public:
  Jacobi(Operator& a, Divisor divisor)
      : Operator(a.worker(), a.partition()),
        a_(a.matrix()),
        divisor_(divisor),
        inverse_(queue(), divisor != Divisor::one ? rows() : 0),
        scaling_{inverse_.data()} {
    Jacobi::update();
  }

  void apply(const double* r, double* z) override {
    const Scaling m = scaling_;
    for_each(queue(), rows(), [=] RONDO_HD(Index i) { z[i] = m(i, r[i]); });
  }

  void update() override {
    if (divisor_ == Divisor::one) return;
    const auto a = a_->csr();
    double* const inverse = inverse_.data();
    const Divisor divisor = divisor_;
    const auto zero = find_first(queue(), rows(), [=] RONDO_HD(Index i) {
      const double diagonal = diagonal_of(a, i);
      double size = std::fabs(diagonal);
      for (Offset k = a.offsets[i]; divisor == Divisor::row_norm && k < a.offsets[i + 1]; ++k)
        size += a.columns[k] == i ? 0 : std::fabs(a.values[k]);
      inverse[i] = (diagonal < 0 && divisor != Divisor::magnitude ? -1 : 1) / size;
      return !std::isfinite(inverse[i]);
    });
    if (zero) {
      throw Error(ErrorKind::invalid_input,
                  row_name(first_row() + *zero) +
                      " has a zero on the diagonal, which this preconditioner divides by; fix the "
                      "row, or choose the preconditioner auto, ilu or none");
    }
    worker().barrier();
  }

  [[nodiscard]] const Scaling* diagonal() const override { return &scaling_; }

 private:
  Matrix* a_;
  Divisor divisor_;
  Buffer<double> inverse_;
  Scaling scaling_;
};

template <Divisor kDivisor>
std::unique_ptr<Operator> make_jacobi(const Problem& problem, const Options&) {
  const bool by_magnitude = kDivisor == Divisor::diagonal && problem.needs_definite;
  return std::make_unique<Jacobi>(problem.a, by_magnitude ? Divisor::magnitude : kDivisor);
}

/// The 1-norm overstates the spectrum, so a step may be longer than 1.
std::vector<double> l1_jacobi_steps(int sweeps, bool) { return std::vector<double>(sweeps, 1.4); }

const Registration none({.name = "none",
                         .help = "The identity",
                         .is = {.shares_transpose = true, .only_multiplies = true},
                         .needs_matrix = false,
                         .make = make_jacobi<Divisor::one>});
const Registration jacobi(
    {.name = "jacobi",
     .help = "The diagonal; under minres, its magnitudes",
     .is = {.shares_transpose = true, .ignores_definite = false, .only_multiplies = true},
     .make = make_jacobi<Divisor::diagonal>});
const Registration l1_jacobi(
    {.name = "l1-jacobi",
     .help = "The rows' 1-norms, which never make a smoother diverge on a definite matrix",
     .is = {.shares_transpose = true, .only_multiplies = true},
     .make = make_jacobi<Divisor::row_norm>,
     .smoothing_steps = l1_jacobi_steps});

}  // namespace
}  // namespace rondo::detail

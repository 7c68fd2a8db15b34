// SPAI(0): the diagonal M that brings MA nearest to the identity in the Frobenius norm (Broeker and
// Grote, 2002). It is the worked example of CONTRIBUTING.md.

#include "op/registry.hpp"
#include "rondo/runtime/launch.hpp"

namespace rondo::detail {
namespace {

class Spai0 : public Operator {
 public:
  Spai0(const Problem& problem, const Options& options)
      : Operator(problem.a.worker(), problem.a.partition()),
        a_(*problem.a.matrix()),
        weight_(options.number("weight").value_or(1)),
        entries_(queue(), rows()),
        scaling_{entries_.data()} {
    Spai0::update();
  }

  void update() override {
    const CsrView a = a_.csr();
    const double weight = weight_;
    double* const m = entries_.data();
    for_each(queue(), rows(), [=] RONDO_HD(Index i) {
      double squares = 0;
      for (Offset k = a.offsets[i]; k < a.offsets[i + 1]; ++k) squares += a.values[k] * a.values[k];
      m[i] = weight * diagonal_of(a, i) / squares;
    });
  }

  void apply(const double* r, double* z) override {
    const Scaling m = scaling_;
    for_each(queue(), rows(), [=] RONDO_HD(Index i) { z[i] = m(i, r[i]); });
  }

  [[nodiscard]] const Scaling* diagonal() const override { return &scaling_; }

 private:
  const Matrix& a_;
  double weight_;
  Buffer<double> entries_;
  Scaling scaling_;
};

const Registration spai0({.name = "spai0",
                          .help = "The diagonal sparse approximate inverse",
                          .keys = {Key::number("weight", "1", 2, "A factor of all entries")},
                          .make = make_new<Spai0>});

}  // namespace
}  // namespace rondo::detail

#include <cmath>

#include "precond/preconditioner.hpp"
#include "rondo/runtime/error.hpp"
#include "sparse/find.hpp"

namespace rondo::detail {
namespace {

class Diagonal : public Preconditioner {
 public:
  /// With no matrix it is the identity.
  Diagonal(Worker& worker, Index rows, Matrix* a, bool magnitudes)
      : worker_(worker),
        rows_(rows),
        a_(a),
        magnitudes_(magnitudes),
        inverse_(worker.queue(), a != nullptr ? rows : 0),
        scaling_{inverse_.data()} {
    Diagonal::update();
  }

  void apply(const double* r, double* z) override {
    const Scaling m = scaling_;
    for_each(worker_.queue(), rows_, [=] RONDO_HD(Index i) { z[i] = m(i, r[i]); });
  }

  void update() override {
    if (a_ == nullptr) return;
    const CsrView a = a_->csr();
    double* const inverse = inverse_.data();
    const bool magnitudes = magnitudes_;
    const auto zero = find_first(worker_.queue(), rows_, [=] RONDO_HD(Index i) {
      const double diagonal = diagonal_of(a, i);
      inverse[i] = 1 / (magnitudes ? std::fabs(diagonal) : diagonal);
      return !std::isfinite(inverse[i]);
    });
    if (zero) {
      throw Error(ErrorKind::invalid_input,
                  row_name(a_->first_row() + *zero) +
                      " has a zero on the diagonal, which this preconditioner divides by; fix the "
                      "row, or choose the preconditioner auto, ilu or none");
    }
    worker_.barrier();
  }

  [[nodiscard]] const Scaling* scaling() const override { return &scaling_; }

 private:
  Worker& worker_;
  Index rows_;
  Matrix* a_;
  bool magnitudes_;
  Buffer<double> inverse_;
  Scaling scaling_;
};

}  // namespace

std::unique_ptr<Preconditioner> make_identity(Operator& a) {
  return std::make_unique<Diagonal>(a.worker(), a.rows(), nullptr, false);
}

std::unique_ptr<Preconditioner> make_jacobi(Matrix& a, bool magnitudes) {
  return std::make_unique<Diagonal>(a.worker(), a.rows(), &a, magnitudes);
}

}  // namespace rondo::detail

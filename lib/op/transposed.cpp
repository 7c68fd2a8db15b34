// The transposes that follow from an operator's other offers.

#include "op/operator.hpp"
#include "runtime/fail.hpp"
#include "sparse/transpose.hpp"

namespace rondo::detail {
namespace {

class SameDiagonal : public Operator {
 public:
  explicit SameDiagonal(Operator& original)
      : Operator(original.worker(), original.partition()), original_(original) {}

  void apply(const double* r, double* z) override { original_.apply(r, z); }
  [[nodiscard]] const Scaling* diagonal() const override { return original_.diagonal(); }

 private:
  Operator& original_;
};

class TransposedProduct : public Operator {
 public:
  explicit TransposedProduct(const Matrix& original)
      : Operator(original.worker(), original.row_partition()),
        transposed_(original),
        product_(as_operator(transposed_.matrix())) {}

  void apply(const double* r, double* z) override { product_->apply(r, z); }
  void update() override { transposed_.follow(); }
  [[nodiscard]] Matrix* matrix() const override { return product_->matrix(); }
  [[nodiscard]] double bytes_moved() const override { return matrix()->product_bytes(); }

 private:
  TransposedMatrix<double> transposed_;
  std::unique_ptr<Operator> product_;
};

}  // namespace

std::unique_ptr<Operator> Operator::transposed(const Problem&, const Options&) {
  if (diagonal() != nullptr) return std::make_unique<SameDiagonal>(*this);
  if (matrix() != nullptr) return std::make_unique<TransposedProduct>(*matrix());
  fail(ErrorKind::failure, "a part states that it shares its transpose, but gives none");
}

}  // namespace rondo::detail

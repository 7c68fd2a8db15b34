#include "op/operator.hpp"

#include <algorithm>

#include "op/product.hpp"
#include "sparse/hash.hpp"
#include "sparse/traits.hpp"

namespace rondo::detail {
namespace {

class MatrixOperator : public Operator {
 public:
  explicit MatrixOperator(Matrix& a) : Operator(a.worker(), a.row_partition()), a_(a) {}

  void apply(const double* x, double* y) override { product(a_, x, StoreIn{y}); }
  [[nodiscard]] Matrix* matrix() const override { return &a_; }

 private:
  Matrix& a_;
};

}  // namespace

void Operator::apply_and_sum(SumWorkspace& sums, const double* x, double* y, Rho* rho) {
  apply(x, y);
  sum<1>(
      sums, rows(), [=] RONDO_HD(Index i) { return Sums<1>{{x[i] * y[i]}}; }, SetRho{rho});
}

const double* Operator::apply_to_result(const double* x) {
  apply(x, result_.data());
  return result_.data();
}

void Operator::update() {
  for (const auto& part : parts_) part->update();
}

void Operator::stay_stale() {
  for (const auto& part : parts_) part->stay_stale();
}

bool Operator::can_update() const {
  return std::ranges::all_of(parts_, [](const auto& part) { return part->can_update(); });
}

const AmgHierarchy* Operator::hierarchy() const {
  for (const auto& part : parts_) {
    if (part->hierarchy() != nullptr) return part->hierarchy();
  }
  return nullptr;
}

GlobalIndex Operator::deficiency() const {
  GlobalIndex null_pivots = 0;
  for (const auto& part : parts_) null_pivots += part->deficiency();
  return null_pivots;
}

std::unique_ptr<Operator> as_operator(Matrix& a) { return std::make_unique<MatrixOperator>(a); }

// The largest of three products is below a share t of a row's 2-norm with a chance of about t^3, so
// that rows which it underrates add little to a scaled norm.
void estimate_row_weights(Operator& a, View<double> row_weights, double* scratch) {
  constexpr int kProbes = 3;
  const GlobalIndex first = a.first_row();
  for (int probe = 0; probe < kProbes; ++probe) {
    for_each(a.queue(), a.rows(), [=] RONDO_HD(Index i) {
      scratch[i] = 2 * uniform((first + i) * kProbes + probe) - 1;
    });
    const double* const product = a.apply_to_result(scratch);
    for_each(a.queue(), a.rows(), [=] RONDO_HD(Index i) {
      const double size = std::fmax(std::fabs(product[i]), probe == 0 ? 0 : row_weights[i]);
      row_weights[i] = probe + 1 < kProbes ? size : weight_of(size);
    });
  }
}

}  // namespace rondo::detail

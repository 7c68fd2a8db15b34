// The steps of fused_cycle.cu, in double precision, on all columns of the identity at once.

#include "amg/dense_cycle.hpp"

#include "amg/dense.hpp"
#include "runtime/unroll.hpp"
#include "sparse/product.hpp"

namespace rondo::detail {
namespace {

/// Calls `use(i, c, (AX)_ic)`. X has n columns, row after row.
template <class Value, class Use>
void multiply_columns(const BasicMatrix<Value>& matrix, const double* x, Index n, Use use) {
  const BasicCsrView<Value> a = matrix.csr();
  for_each(matrix.queue(), a.rows * n, [=] RONDO_HD(Index at) {
    constexpr int kAtOnce = 8;
    const Index i = at / n;
    const Index c = at % n;
    const Offset end = a.offsets[i + 1];
    double sum = 0;
    for (Offset first = a.offsets[i]; first < end; first += kAtOnce) {
      RONDO_UNROLL
      for (int u = 0; u < kAtOnce; ++u) {
        const Offset k = first + u < end ? first + u : first;
        sum += (first + u < end ? a.values[k] : 0) * x[a.columns[k] * n + c];
      }
    }
    use(i, c, sum);
  });
}

/// out = X + w D^-1 (I - AX), where a null X is 0; or without `l1`, I - AX.
struct RelaxColumns {
  Index n;
  const double *x, *l1;
  double w;
  double* out;

  RONDO_HD void operator()(Index i, Index c, double ax) const {
    const double residual = (i == c ? 1 : 0) - ax;
    const Index at = i * n + c;
    out[at] = l1 == nullptr ? residual
                            : (x != nullptr ? x[at] : 0) + (l1[i] == 0 ? 0 : w / l1[i] * residual);
  }
};

/// out = base + AX, where `base` may be null.
struct AddColumns {
  Index n;
  const double* base;
  double* out;

  RONDO_HD void operator()(Index i, Index c, double ax) const {
    out[i * n + c] = (base != nullptr ? base[i * n + c] : 0) + ax;
  }
};

class DenseCycle : public Operator {
 public:
  DenseCycle(const Matrix& a, const RowNorms& norms, std::vector<double> weights, const Level& next,
             const Matrix& below)
      : Operator(a.worker(), a.row_partition()),
        a_(a),
        norms_(norms),
        weights_(std::move(weights)),
        next_(next),
        below_(below),
        cycle_(std::make_unique<Matrix>(full_pattern(a))) {
    DenseCycle::update();
  }

  void apply(const double* r, double* z) override { product(*cycle_, r, StoreIn{z}); }
  [[nodiscard]] Matrix* matrix() const override { return cycle_.get(); }
  [[nodiscard]] double bytes_moved() const override { return cycle_->product_bytes(); }

  // There is an odd number of swaps, so the result ends in the matrix.
  void update() override {
    const Index n = rows();
    Buffer<double> other(queue(), cycle_->nonzeros());
    Buffer<double> coarse_x(queue(), std::size_t{1} * below_.rows() * n);
    Buffer<double> coarse_b(queue(), coarse_x.size());
    double* x = other.data();
    double* spare = cycle_->values().data();
    const double* const l1 = norms_.l1.data();
    const auto smooth = [&](double w) {
      multiply_columns(a_, x, n, RelaxColumns{n, x, l1, w, spare});
      std::swap(x, spare);
    };
    const RelaxColumns start{n, nullptr, l1, weights_[0], x};
    for_each(queue(), n * n, [=] RONDO_HD(Index at) { start(at / n, at % n, 0); });
    std::for_each(weights_.begin() + 1, weights_.end(), smooth);
    multiply_columns(a_, x, n, RelaxColumns{n, nullptr, nullptr, 0, spare});
    multiply_columns(next_.r(), spare, n, AddColumns{n, nullptr, coarse_b.data()});
    multiply_columns(below_, coarse_b.data(), n, AddColumns{n, nullptr, coarse_x.data()});
    multiply_columns(next_.p(), coarse_x.data(), n, AddColumns{n, x, x});
    std::for_each(weights_.rbegin(), weights_.rend(), smooth);
  }

 private:
  const Matrix& a_;
  const RowNorms& norms_;
  std::vector<double> weights_;
  const Level& next_;
  const Matrix& below_;
  std::unique_ptr<Matrix> cycle_;
};

}  // namespace

std::unique_ptr<Operator> make_dense_cycle(const Matrix& a, const RowNorms& norms,
                                           std::vector<double> weights, const Level& next,
                                           const Matrix& below) {
  return std::make_unique<DenseCycle>(a, norms, std::move(weights), next, below);
}

}  // namespace rondo::detail

// Gauss-Jordan elimination, a kernel for each pivot. There is no pivoting: a pivot that vanishes is
// replaced, which changes the matrix by rank one.

#include "amg/dense.hpp"

#include <cmath>

#include "sparse/product.hpp"
#include "sparse/remote_rows.hpp"

namespace rondo::detail {
namespace {

Pattern full_pattern(const Pattern& a) {
  const GlobalIndex n = a.row_partition().rows();
  std::vector<Offset> offsets{0};
  std::vector<Index> row;
  std::vector<Index> columns;
  Csr csr;
  for (GlobalIndex j = 0; j < n && a.rows() > 0; ++j) {
    const bool is_own = j >= a.first_row() && j < a.first_row() + a.rows();
    row.push_back(static_cast<Index>(is_own ? j - a.first_row() : a.rows() + csr.ghosts.size()));
    if (!is_own) csr.ghosts.push_back(j);
  }
  for (Index i = 0; i < a.rows(); ++i) {
    columns.insert(columns.end(), row.begin(), row.end());
    offsets.push_back(std::ssize(columns));
  }
  csr.offsets = {a.queue(), offsets};
  csr.columns = {a.queue(), columns};
  return {a.worker(), a.row_partition(), a.row_partition(), std::move(csr)};
}

/// Step k, from one copy of the matrix to the other. Step -1 only finds the first pivot.
struct Step {
  int n;
  int k;
  const double* before;
  double* after;
  /// For each row; with the sign that its pivot should have.
  const double* gross;
  double* reciprocals;

  [[nodiscard]] RONDO_HD double entry(int i, int j) const {
    if (k < 0) return before[i * n + j];
    const double of_pivot_row = (j == k ? 1 : before[k * n + j]) * reciprocals[k];
    if (i == k) return of_pivot_row;
    return (j == k ? 0 : before[i * n + j]) - before[i * n + k] * of_pivot_row;
  }

  /// A pivot is the energy of a vector, whose other entries stand above it in its column.
  [[nodiscard]] RONDO_HD bool vanishes(int j, double pivot) const {
    constexpr double kBeyondDoubt = 1e-5;
    double size = std::fabs(gross[j]);
    if (std::fabs(pivot) > kBeyondDoubt * size) return false;
    for (int i = 0; i < j; ++i) size += entry(i, j) * entry(i, j) * std::fabs(gross[i]);
    return std::fabs(pivot) <= kNoise * size;
  }

  RONDO_HD void operator()(int at) const {
    const int i = at / n;
    const int j = at % n;
    const double value = after[at] = entry(i, j);
    if (i != k + 1 || j != i) return;
    const double pivot = vanishes(j, value) ? gross[j] : value;
    reciprocals[j] = pivot == 0 ? 0 : 1 / pivot;
  }
};

/// Writes the matrix in full, by global indices. `full` names all rows, the own ones first.
void spread_out(const Matrix& a, const RowNorms& norms, const Pattern& full, View<double> dense,
                View<double> gross) {
  const GhostRows<double> fetched(a, full.halo());
  const Ghosted<double> fetched_sizes = full.halo().fetch(norms.gross());
  const Ghosted<double> fetched_signs = full.halo().fetch(norms.l1.data());
  const GhostedRows<double> rows = fetched.view();
  const GhostedView<double> sizes = fetched_sizes.view();
  const GhostedView<double> signs = fetched_signs.view();
  const LocalToGlobal global = full.csr().global;
  const Offset n = std::ssize(gross);
  full.queue().zero(dense);
  for_each(full.queue(), n * n, [=] RONDO_HD(Offset at) {
    const auto i = static_cast<Index>(at / n);
    const auto k = static_cast<Index>(at % n);
    const Row<double> row = rows[i];
    if (k < row.length) dense[global(i) * n + rows.ghosts.global(row.columns[k])] = row.values[k];
    if (k == 0) gross[global(i)] = std::copysign(sizes[i], signs[i]);
  });
}

class DenseInverse : public Operator {
 public:
  DenseInverse(const Matrix& a, const RowNorms* norms)
      : Operator(a.worker(), a.row_partition()),
        a_(a),
        norms_(norms),
        inverse_(std::make_unique<Matrix>(full_pattern(a))) {
    DenseInverse::update();
  }

  void apply(const double* r, double* z) override { product(*inverse_, r, StoreIn{z}); }
  [[nodiscard]] Matrix* matrix() const override { return inverse_.get(); }
  [[nodiscard]] double bytes_moved() const override { return inverse_->product_bytes(); }

  void update() override {
    const int n = rows() > 0 ? static_cast<int>(partition().rows()) : 0;
    Buffer<double> before(queue(), n * n);
    Buffer<double> after(queue(), n * n);
    Buffer<double> gross(queue(), n);
    Buffer<double> reciprocals(queue(), n);
    const RowNorms own = norms_ != nullptr ? RowNorms{} : finest_norms(a_);
    spread_out(a_, norms_ != nullptr ? *norms_ : own, *inverse_, before, gross);
    for (int k = -1; k < n; ++k) {
      for_each(queue(), n * n,
               Step{n, k, before.data(), after.data(), gross.data(), reciprocals.data()});
      std::swap(before, after);
    }
    queue().copy(inverse_->values(), before.view().subview(first_row() * n, inverse_->nonzeros()));
  }

 private:
  const Matrix& a_;
  const RowNorms* norms_;
  std::unique_ptr<Matrix> inverse_;
};

std::unique_ptr<Operator> make_dense_part(const Problem& problem, const Options& options) {
  return make_dense(*problem.a.matrix(), nullptr, options);
}

const Registration dense(
    {.name = "dense",
     .help = "The inverse of up to 2,048 rows, by elimination with no pivoting",
     .make = make_dense_part});

}  // namespace

std::unique_ptr<Operator> make_dense(const Matrix& a, const RowNorms* norms,
                                     const Options& options) {
  if (const GlobalIndex rows = a.row_partition().rows(); rows > kMostDenseRows) {
    throw Error(ErrorKind::invalid_input, options.path() + ": dense takes at most " +
                                              std::to_string(kMostDenseRows) + " rows, not " +
                                              std::to_string(rows));
  }
  return std::make_unique<DenseInverse>(a, norms);
}

}  // namespace rondo::detail

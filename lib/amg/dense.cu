// Gauss-Jordan elimination, of the whole matrix on every worker. There is no pivoting: a pivot that
// vanishes is replaced, which changes the matrix by rank one.

#include "amg/dense.hpp"

#include <cmath>

#include "sparse/product.hpp"
#include "sparse/replica.hpp"

namespace rondo::detail {

Pattern full_pattern(const Pattern& a) {
  const auto rows = static_cast<std::size_t>(a.rows());
  const std::size_t n = rows > 0 ? a.row_partition().rows() : 0;
  const auto first = static_cast<std::size_t>(a.first_row());
  Csr csr{{a.queue(), rows + 1}, {a.queue(), rows * n}, {}, {a.queue(), n - rows}};
  Offset* const offsets = csr.offsets.data();
  Index* const columns = csr.columns.data();
  GlobalIndex* const ghosts = csr.ghosts.data();
  for_each(a.queue(), static_cast<Offset>(rows * n + 1), [=] RONDO_HD(std::size_t k) {
    if (k <= rows) offsets[k] = static_cast<Offset>(k * n);
    if (k == rows * n) return;
    const std::size_t j = k % n;
    const std::size_t column = j < first ? rows + j : j < first + rows ? j - first : j;
    columns[k] = static_cast<Index>(column);
    if (k < n && column >= rows) ghosts[column - rows] = static_cast<GlobalIndex>(j);
  });
  return {a.worker(), a.row_partition(), a.row_partition(), std::move(csr)};
}

namespace {

/// One over the j-th pivot, or over what replaces it. `gross` has each row's size, with the sign
/// that its pivot should have. A pivot is the energy of a vector, whose other entries stand above
/// it in its column.
template <class Column>
RONDO_HD double reciprocal_of_pivot(int j, Column column, const double* gross) {
  constexpr double kBeyondDoubt = 1e-5;
  double pivot = column(j);
  double size = std::fabs(gross[j]);
  if (!(std::fabs(pivot) > kBeyondDoubt * size)) {
    for (int i = 0; i < j; ++i) size += column(i) * column(i) * std::fabs(gross[i]);
    if (std::fabs(pivot) <= kNoise * size) pivot = gross[j];
  }
  return pivot == 0 ? 0 : 1 / pivot;
}

/// Entry (i, j) after step k, from its value before, and those of the pivot's row and column.
RONDO_HD double eliminated(int i, int j, int k, double entry, double of_row, double of_column,
                           double reciprocal) {
  const double scaled = (j == k ? 1 : of_row) * reciprocal;
  return i == k ? scaled : (j == k ? 0 : entry) - of_column * scaled;
}

/// Step k, from one copy of the matrix to the other. Step -1 only finds the first pivot.
struct Step {
  int n;
  int k;
  const double* before;
  double* after;
  const double* gross;
  double* reciprocals;

  [[nodiscard]] RONDO_HD double entry(int i, int j) const {
    if (k < 0) return before[i * n + j];
    return eliminated(i, j, k, before[i * n + j], before[k * n + j], before[i * n + k],
                      reciprocals[k]);
  }

  RONDO_HD void operator()(int at) const {
    after[at] = entry(at / n, at % n);
    if (at != (k + 1) * (n + 1)) return;
    reciprocals[k + 1] = reciprocal_of_pivot(
        k + 1, [&](int i) { return entry(i, k + 1); }, gross);
  }
};

#ifdef __CUDACC__
constexpr int kTile = 16;
constexpr int kTiles = 8;

/// All steps by one block, with the matrix in its registers. Its oracle is a `Step` for each pivot.
__global__ void __launch_bounds__(kTile* kTile)
    eliminate_kernel(int n, double* matrix, const double* gross) {
  __shared__ double rows[2][kTile * kTiles], columns[2][kTile * kTiles];
  double mine[kTiles][kTiles];
  const auto for_mine = [&](auto use) {
#pragma unroll
    for (int u = 0; u < kTiles; ++u) {
      if (u * kTile >= n) break;
#pragma unroll
      for (int v = 0; v < kTiles; ++v) {
        use(u * kTile + static_cast<int>(threadIdx.y), v * kTile + static_cast<int>(threadIdx.x),
            mine[u][v]);
      }
    }
  };
  for_mine([&](int i, int j, double& entry) { entry = i < n && j < n ? matrix[i * n + j] : 0; });
  for (int k = 0; k < n; ++k) {
    double* const row = rows[k % 2];
    double* const column = columns[k % 2];
    for_mine([&](int i, int j, double entry) {
      if (i == k) row[j] = entry;
      if (j == k) column[i] = entry;
    });
    __syncthreads();
    const double reciprocal = reciprocal_of_pivot(
        k, [&](int i) { return column[i]; }, gross);
    for_mine([&](int i, int j, double& entry) {
      entry = eliminated(i, j, k, entry, row[j], column[i], reciprocal);
    });
  }
  for_mine([&](int i, int j, double entry) {
    if (i < n && j < n) matrix[i * n + j] = entry;
  });
}
#endif

Buffer<double> invert_in_full(Queue& queue, int n, Buffer<double> before, const double* gross) {
#ifdef __CUDACC__
  if (queue.device().is_gpu() && n <= kTile * kTiles) {
    launch(queue, {.block = {kTile, kTile}}, eliminate_kernel, n, before.data(), gross);
    return before;
  }
#endif
  Buffer<double> after(queue, before.size());
  Buffer<double> reciprocals(queue, n);
  for (int k = -1; k < n; ++k) {
    for_each(queue, n * n, Step{n, k, before.data(), after.data(), gross, reciprocals.data()});
    std::swap(before, after);
  }
  return before;
}

Buffer<double> signed_gross(Queue& queue, const RowNorms& norms) {
  Buffer<double> result(queue, norms.l1.size());
  double* const out = result.data();
  const double* const sizes = norms.gross();
  const double* const signs = norms.l1.data();
  for_each(queue, std::ssize(result),
           [=] RONDO_HD(Index i) { out[i] = std::copysign(sizes[i], signs[i]); });
  return result;
}

/// Of a matrix that one worker has all of.
Buffer<double> spread_out(const Matrix& whole) {
  const CsrView a = whole.csr();
  Buffer<double> dense(whole.queue(), std::size_t{1} * a.rows * a.rows);
  double* const out = dense.data();
  for_each(whole.queue(), std::ssize(dense), [=] RONDO_HD(Index at) {
    const Offset end = a.offsets[at / a.rows + 1];
    const Offset k = lower_bound(a.columns, a.offsets[at / a.rows], end, at % a.rows);
    out[at] = k < end && a.columns[k] == at % a.rows ? a.values[k] : 0;
  });
  return dense;
}

class DenseInverse : public Operator {
 public:
  DenseInverse(const Matrix& a, const RowNorms* norms)
      : Operator(a.worker(), a.row_partition()),
        a_(a),
        norms_(norms),
        inverse_(std::make_unique<Matrix>(full_pattern(a))) {
    if (worker().team_size() > 1) replica_.emplace(a);
    DenseInverse::update();
  }

  void apply(const double* r, double* z) override { product(*inverse_, r, StoreIn{z}); }
  [[nodiscard]] Matrix* matrix() const override { return inverse_.get(); }
  [[nodiscard]] double bytes_moved() const override { return inverse_->product_bytes(); }

  void update() override {
    const RowNorms own = norms_ != nullptr ? RowNorms{} : finest_norms(a_);
    Buffer<double> gross = signed_gross(queue(), norms_ != nullptr ? *norms_ : own);
    if (replica_) {
      replica_->copy_values(a_);
      gross = replica_->rows().whole(gross);
    }
    if (rows() == 0) return;
    const auto n = static_cast<int>(partition().rows());
    const Buffer<double> whole =
        invert_in_full(queue(), n, spread_out(replica_ ? replica_->matrix() : a_), gross.data());
    const double* const from = whole.data() + first_row() * n;
    double* const to = inverse_->values().data();
    for_each(queue(), inverse_->nonzeros(), [=] RONDO_HD(Index k) { to[k] = from[k]; });
  }

 private:
  const Matrix& a_;
  const RowNorms* norms_;
  std::unique_ptr<Matrix> inverse_;
  std::optional<Replica> replica_;
};

std::unique_ptr<Operator> make_dense_part(const Problem& problem, const Options& options) {
  return make_dense(*problem.a.matrix(), nullptr, options);
}

const Registration dense(
    {.name = "dense",
     .help = "The inverse of up to 2,048 rows, by elimination with no pivoting",
     .is = {.shares_transpose = true},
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

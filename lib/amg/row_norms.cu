#include "amg/row_norms.hpp"

#include <cmath>

#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

Buffer<double> signed_norms(const Matrix& matrix, const double* gross) {
  using Pair = Values<double, 2>;
  const CsrView a = matrix.csr();
  Buffer<double> norms(matrix.queue(), a.rows);
  double* const l1 = norms.data();
  fold_rows<Pair>(
      matrix, Plus{},
      [=] RONDO_HD(Index row, Offset k) {
        const double value = a.values[k];
        return Pair{{std::fabs(value), a.columns[k] == row ? value : 0}};
      },
      [=] RONDO_HD(Index row, const Pair& total) {
        const bool is_noise = gross != nullptr && total[0] <= kNoise * gross[row];
        l1[row] = is_noise ? 0 : total[1] < 0 ? -total[0] : total[0];
      });
  return norms;
}

}  // namespace

RowNorms finest_norms(const Matrix& a) { return {signed_norms(a, nullptr), {}}; }

Buffer<double> inherited_sizes(const FloatMatrix& r, const RowNorms& finer) {
  const Ghosted<double> fetched = r.halo().fetch(finer.gross());
  const GhostedView<double> fine = fetched.view();
  const BasicCsrView<float> weights = r.csr();
  Buffer<double> inherited(r.queue(), r.rows());
  double* const gross = inherited.data();
  fold_rows<double>(
      r, Plus{},
      [=] RONDO_HD(Index, Offset k) {
        // R's weight stands for P's too, which stays small where rows of unlike sizes make R's
        // huge.
        const float weight = std::fabs(weights.values[k]);
        return std::fabs(fine[weights.columns[k]]) * weight * std::fmin(weight, 16.0F);
      },
      [=] RONDO_HD(Index row, double total) { gross[row] = total; });
  return inherited;
}

RowNorms coarse_norms(const Matrix& a, Buffer<double> inherited) {
  return {signed_norms(a, inherited.data()), std::move(inherited)};
}

}  // namespace rondo::detail

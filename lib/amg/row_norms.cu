#include "amg/row_norms.hpp"

#include <cmath>

#include "sparse/row_totals.hpp"

namespace rondo::detail {
namespace {

/// A row's 1-norm and its diagonal.
using NormAndDiagonal = Values<double, 2>;

struct NormTerms {
  RONDO_HD NormAndDiagonal operator()(Index row, Index column, double value) const {
    return {{std::fabs(value), column == row ? value : 0}};
  }
};

RONDO_HD double signed_norm(const NormAndDiagonal& total) {
  return total[1] < 0 ? -total[0] : total[0];
}

}  // namespace

RowNorms finest_norms(const Matrix& a) {
  RowNorms norms{Buffer<double>(a.queue(), a.rows())};
  double* const l1 = norms.l1.data();
  Buffer<NormAndDiagonal> long_rows = room_for_long_rows<NormAndDiagonal>(a);
  const auto total_of = row_totals<NormAndDiagonal, Plus>(a, NormTerms{}, long_rows.view());
  const Index last = a.rows() - 1;  // The cache still holds the rows that were examined last.
  for_each(a.queue(), a.rows(),
           [=] RONDO_HD(Index k) { l1[last - k] = signed_norm(total_of(last - k)); });
  return norms;
}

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

RowNorms coarse_norms(const Matrix& matrix, Buffer<double> inherited) {
  const CsrView a = matrix.csr();
  Buffer<double> norms(matrix.queue(), a.rows);
  double* const l1 = norms.data();
  const double* const gross = inherited.data();
  fold_rows<NormAndDiagonal>(
      matrix, Plus{},
      [=] RONDO_HD(Index row, Offset k) { return NormTerms{}(row, a.columns[k], a.values[k]); },
      [=] RONDO_HD(Index row, const NormAndDiagonal& total) {
        l1[row] = total[0] <= kNoise * gross[row] ? 0 : signed_norm(total);
      });
  return {std::move(norms), std::move(inherited)};
}

}  // namespace rondo::detail

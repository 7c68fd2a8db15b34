#include "amg/row_norms.hpp"

#include <cmath>

#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

Buffer<double> signed_norms(Operand<double> matrix, const double* gross) {
  using Pair = Values<double, 2>;
  const PatternView a = matrix.pattern.view();
  const double* const values = matrix.values;
  Buffer<double> norms(matrix.pattern.queue(), a.rows);
  double* const l1 = norms.data();
  fold_rows<Pair>(
      matrix.pattern.queue(), a, Plus{},
      [=] RONDO_HD(Index row, Offset k) {
        const double value = values[k];
        return Pair{{std::fabs(value), a.columns[k] == row ? value : 0}};
      },
      [=] RONDO_HD(Index row, const Pair& total) {
        const bool is_noise = gross != nullptr && total[0] <= kNoise * gross[row];
        l1[row] = is_noise ? 0 : total[1] < 0 ? -total[0] : total[0];
      });
  return norms;
}

}  // namespace

RowNorms finest_norms(Operand<double> a) { return {signed_norms(a, nullptr), {}}; }

RowNorms coarse_norms(Operand<double> a, Operand<float> r, const RowNorms& finer) {
  const Imported<double> imported = r.pattern.import().fetch(finer.gross());
  const WithGhosts<double> fine = imported.view();
  const Index* const columns = r.pattern.view().columns;
  const float* const weights = r.values;
  Buffer<double> inherited(r.pattern.queue(), r.pattern.rows());
  double* const gross = inherited.data();
  fold_rows<double>(
      r.pattern.queue(), r.pattern.view(), Plus{},
      [=] RONDO_HD(Index, Offset k) {
        return std::fabs(fine[columns[k]]) * weights[k] * weights[k];
      },
      [=] RONDO_HD(Index row, double total) { gross[row] = total; });
  return {signed_norms(a, gross), std::move(inherited)};
}

}  // namespace rondo::detail

#pragma once

// Reductions along rows, for use inside another kernel. Include this from kernel files only.

#include "sparse/fold.hpp"
#include "sparse/row_entries.hpp"

namespace rondo::detail {

/// Several threads share a longer row. No two such rows start within that many entries.
inline constexpr Offset kShortRow = 32;

/// `Op` over the `term(row, column, value)` of a row, in one thread; but the long rows have been
/// done beforehand.
template <class T, class Op, class Term>
struct RowTotals {
  RowEntries entries;
  const Offset* offsets;
  const T* of_long_rows;
  Term term;

  RONDO_HD T operator()(Index row) const {
    if (entries.length(row) > kShortRow) return of_long_rows[offsets[row] / kShortRow];
    T total{};
    entries.walk(
        row, [&](Index column, double value) { total = Op{}(total, term(row, column, value)); });
    return total;
  }
};

template <class T>
Buffer<T> room_for_long_rows(const Matrix& a) {
  const bool has_none = a.slices() != nullptr && a.slices()->widest() <= kShortRow;
  return {a.queue(), static_cast<std::size_t>(has_none ? 0 : a.nonzeros() / kShortRow + 1)};
}

template <class T, class Op, class Term>
RowTotals<T, Op, Term> row_totals(const Matrix& matrix, Term term, View<T> long_rows) {
  const CsrView a = matrix.csr();
  if (!long_rows.empty()) {
    fold_rows<T>(
        matrix, Op{},
        [=] RONDO_HD(Index row, Offset k) { return term(row, a.columns[k], a.values[k]); },
        [=] RONDO_HD(Index row, const T& total) { long_rows[a.offsets[row] / kShortRow] = total; },
        [=] RONDO_HD(Index row) { return a.length(row) > kShortRow; });
  }
  return {matrix.slices() != nullptr ? RowEntries(matrix) : RowEntries(a), a.offsets,
          long_rows.data(), term};
}

}  // namespace rondo::detail

// The pivots E_i = A_ii - sum of A_ij E_j^-1 A_ji over the earlier nodes j, a colour at a time.
//
// A node whose pivot breaks down keeps A_ii, as in symmetric Gauss-Seidel. Where that is singular
// too, its row's largest entry stands in for what vanishes. So one pass always gives factors.

#include "precond/dilu/factors.hpp"

#include <cfloat>
#include <cmath>

#include "precond/dilu/spans.hpp"
#include "precond/gauss_jordan.hpp"
#include "runtime/atomic.hpp"

namespace rondo::detail {
namespace {

/// What the kernels share. Blocks are by places, or by the ordering's columns.
struct Elimination {
  CsrView a;
  Nodes nodes;
  PivotRules rules;
  const Index* node_at;
  const Index* place_of;
  const Offset* offsets;
  const Index* columns;
  double* row_sizes;
  std::int64_t* column_sizes;  ///< As bits.
  double* diagonals;
  double* couplings;
  double* pivots;
  float* triangles;

  [[nodiscard]] RONDO_HD int area() const { return nodes.size * nodes.size; }

  /// Row r of A's block (i, j). A row that another worker has is one of the identity.
  RONDO_HD void copy_row(Index i, int r, Index j, double* to) const {
    const Index row = nodes.row(i, r);
    for (int c = 0; c < nodes.size; ++c) to[c] = !nodes.has(row) && i == j && c == r ? 1 : 0;
    if (!nodes.has(row)) return;
    for (Offset k = nodes.find(a, row, j); nodes.holds(a, row, j, k); ++k) {
      to[a.columns[k] - nodes.row(j, 0)] = a.values[k];
    }
  }

  /// Entry `at` of A_ij E_j^-1 A_ji, where L's block k is A_ij.
  [[nodiscard]] RONDO_HD double fill(Index i, int at, Offset k) const {
    const Offset* const upper = offsets + nodes.count() + place_of[columns[k]];
    const Offset mirror = lower_bound(columns, upper[0], upper[1], i);
    if (mirror == upper[1] || columns[mirror] != i) return 0;
    const int n = nodes.size;
    const double* const row = couplings + k * area() + at / n * n;
    const float* const column = triangles + mirror * area() + at % n;
    double sum = 0;
    for (int m = 0; m < n; ++m) sum += row[m] * column[m * n];
    return sum;
  }

  /// Inverts a block of node i. Returns the logarithm of its determinant's magnitude, or minus
  /// infinity if it broke down.
  RONDO_HD double invert(Index i, double* block) const {
    const int n = nodes.size;
    double least_row = DBL_MAX;
    for (Index row = nodes.start(i); row < nodes.start(i + 1); ++row) {
      least_row = std::fmin(least_row, row_sizes[row]);
    }
    double volume = 0;
    const auto pivot_for = [&](int k, double pivot) {
      const Index row = nodes.row(i, k);
      if (!nodes.has(row)) return pivot;
      const double size = std::fabs(pivot);
      const bool vanishes = !(size > DBL_MIN && size <= DBL_MAX) ||
                            (size < kTinyPivot * least_row &&
                             bits_of(size / kTinyPivot) < column_sizes[row]);
      const bool breaks_down = vanishes || (rules.definite && pivot * rules.sign < 0);
      volume += breaks_down ? -HUGE_VAL : std::log(size);
      const double stand_in = row_sizes[row] > DBL_MIN ? row_sizes[row] : 1;
      return std::copysign(vanishes ? stand_in : size, rules.sign != 0 ? rules.sign : pivot);
    };
    gauss_jordan([&](int r, int c) -> double& { return block[r * n + c]; }, n, !rules.symmetric,
                 pivot_for);
    return volume;
  }

  RONDO_HD void invert_pivot(Index place) const {
    double* const pivot = pivots + Offset{place} * area();
    double* const diagonal = diagonals + Offset{place} * area();
    const double least = invert(node_at[place], diagonal) + nodes.size * std::log(0.1);
    if (invert(node_at[place], pivot) > least) return;
    for (int at = 0; at < area(); ++at) pivot[at] = diagonal[at];
  }

  /// Row r of block k, times the inverse of its pivot.
  RONDO_HD void scale_row(Index place, int r, Offset k) const {
    const int n = nodes.size;
    const double* const inverse = pivots + Offset{place} * area() + r * n;
    for (int c = 0; c < n; ++c) {
      double sum = 0;
      for (int m = 0; m < n; ++m) sum += inverse[m] * couplings[k * area() + m * n + c];
      triangles[k * area() + r * n + c] =
          static_cast<float>(std::fmax(-double{FLT_MAX}, std::fmin(sum, double{FLT_MAX})));
    }
  }
};

/// The largest magnitudes; of a definite matrix the diagonal, which no scaling can make tiny.
void measure_rows(Queue& queue, const Elimination& e) {
  fold_spans<double>(
      queue, e.a.rows, std::max(e.a.lanes, 4), Max{}, RowSpans{e.a.offsets},
      [=] RONDO_HD(Index row, Offset k) {
        const Index column = e.a.columns[k];
        const double size = e.rules.definite && column != row ? 0 : std::fabs(e.a.values[k]);
        if (column < e.a.rows && size > 0) atomic_max(e.column_sizes + column, bits_of(size));
        return size;
      },
      [=] RONDO_HD(Index row, double largest) { e.row_sizes[row] = largest; });
}

void copy_blocks(Queue& queue, const Elimination& e, Offset blocks) {
  const int n = e.nodes.size;
  const Index count = e.nodes.count();
  const std::int64_t rows = std::int64_t{count} * n;
  for_each(queue, rows, [=] RONDO_HD(Index row) {
    const Index i = e.node_at[row / n];
    e.copy_row(i, row % n, i, e.diagonals + Offset{row} * n);
  });
  for_each_in_spans(queue, 2 * rows, lanes_for_spans(2 * rows, blocks * n), RowSpans{e.offsets, n},
                    [=] RONDO_HD(std::int64_t item, Offset k) {
                      const auto row = static_cast<Index>(item < rows ? item : item - rows);
                      e.copy_row(e.node_at[row / n], row % n, e.columns[k],
                                 e.couplings + (k * n + row % n) * n);
                    });
}

void find_pivots(Queue& queue, const Elimination& e, Index first, Index count, Offset blocks) {
  const int area = e.area();
  const std::int64_t entries = std::int64_t{count} * area;
  const Offset start = Offset{first} * area;
  fold_spans<double>(
      queue, entries, lanes_for_spans(count, blocks), Plus{}, RowSpans{e.offsets + first, area},
      [=] RONDO_HD(std::int64_t item, Offset k) {
        return e.fill(e.node_at[first + item / area], static_cast<int>(item % area), k);
      },
      [=] RONDO_HD(std::int64_t item, double fill) {
        e.pivots[start + item] = e.diagonals[start + item] - fill;
      });
  for_each(queue, count, [=] RONDO_HD(Index k) { e.invert_pivot(first + k); });
}

/// `offsets` are those of L or of U.
void scale_rows(Queue& queue, const Elimination& e, const Offset* offsets, Index first, Index count,
                Offset blocks) {
  if (blocks == 0) return;
  const int n = e.nodes.size;
  for_each_in_spans(queue, std::int64_t{count} * n, lanes_for_spans(count, blocks),
                    RowSpans{offsets + first, n},
                    [=] RONDO_HD(Index row, Offset k) { e.scale_row(first + row / n, row % n, k); });
}

}  // namespace

void factorize_dilu(const Matrix& a, const ColourOrdering& ordering, PivotRules rules,
                    DiluFactors& factors) {
  Queue& queue = a.queue();
  Buffer<double> row_sizes(queue, a.rows());
  Buffer<std::int64_t> column_sizes(queue, a.rows());
  Buffer<double> diagonals(queue, factors.inverse_pivots.size());
  Buffer<double> couplings(queue, factors.triangles.size());
  queue.zero(column_sizes);
  const Elimination e{a.csr(),
                      ordering.nodes,
                      rules,
                      ordering.node_at.data(),
                      ordering.place_of.data(),
                      ordering.offsets.data(),
                      ordering.columns.data(),
                      row_sizes.data(),
                      column_sizes.data(),
                      diagonals.data(),
                      couplings.data(),
                      factors.inverse_pivots.data(),
                      factors.triangles.data()};
  measure_rows(queue, e);
  copy_blocks(queue, e, ordering.blocks());
  const Index count = ordering.nodes.count();
  for (int colour = 0; colour < ordering.colours(); ++colour) {
    const ColourOrdering::Start from = ordering.starts[colour];
    const ColourOrdering::Start to = ordering.starts[colour + 1];
    find_pivots(queue, e, from.place, to.place - from.place, to.lower - from.lower);
    scale_rows(queue, e, e.offsets + count, from.place, to.place - from.place,
               to.upper - from.upper);
  }
  scale_rows(queue, e, e.offsets, 0, count, ordering.starts.back().lower);
}

}  // namespace rondo::detail

// The pivots E_i = A_ii - sum of A_ij E_j^-1 A_ji over the earlier nodes j, a colour at a time.
//
// A node whose pivot has shrunk too far keeps A_ii, so one pass always gives factors. So do all
// nodes of a definite matrix, which makes M symmetric Gauss-Seidel: a sweep then always converges,
// and in a multicolour order CG needs no more iterations for it. With the other pivots it needs
// four times as many in elasticity.

#include "precond/dilu/factors.hpp"

#include <cfloat>
#include <cmath>
#include <cstring>

#include "runtime/atomic.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

/// Of A_ii, by the root of the determinant.
constexpr double kLeastShare = 0.1;

/// The `span_of` for compressed rows, with `items_a_row` consecutive items for each.
struct SharedSpans {
  const Offset* offsets;
  int items_a_row;

  RONDO_HD Span operator()(std::int64_t item) const {
    return RowSpans{offsets}(item / items_a_row);
  }
};

/// What the kernels share. Blocks are by places, or by the ordering's columns.
struct Elimination {
  CsrView a;
  Nodes nodes;
  PivotRules rules;
  const Index* node_at;
  const Index* place_of;
  const Offset* offsets;
  const Index* columns;
  const double* shifts;
  double* row_sizes;
  std::int64_t* column_sizes;  ///< As bits.
  double* diagonals;
  double* couplings;
  double* pivots;
  float* triangles;

  [[nodiscard]] RONDO_HD int area() const { return nodes.size * nodes.size; }

  /// Row r of A's block (i, j).
  RONDO_HD void copy_row(Index i, int r, Index j, double* to) const {
    const Index row = nodes.row(i, r);
    for (int c = 0; c < nodes.size; ++c) to[c] = 0;
    for (Offset k = nodes.find(a, row, j); nodes.holds(a, row, j, k); ++k) {
      to[a.columns[k] - nodes.row(j)] = a.values[k];
    }
    if (i == j && shifts != nullptr) to[r] += shifts[row];
  }

  /// Entry `at` of A_ij E_j^-1 A_ji, where L's block k is A_ij.
  [[nodiscard]] RONDO_HD double fill(Index i, int at, Offset k) const {
    const Offset* const upper = offsets + nodes.count + place_of[columns[k]];
    const Offset mirror = lower_bound(columns, upper[0], upper[1], i);
    if (mirror == upper[1] || columns[mirror] != i) return 0;
    const int n = nodes.size;
    const double* const row = couplings + k * area() + at / n * n;
    const float* const column = triangles + mirror * area() + at % n;
    double sum = 0;
    for (int m = 0; m < n; ++m) sum += row[m] * column[m * n];
    return sum;
  }

  RONDO_HD double invert(Index place, double* blocks) const {
    const Index first = nodes.row(node_at[place]);
    const auto column_size = [&](int c) {
      double size = 0;
      memcpy(&size, column_sizes + first + c, sizeof size);
      return size;
    };
    return rules.invert(
        blocks + Offset{place} * area(), nodes.size, [&](int r) { return row_sizes[first + r]; },
        column_size);
  }

  RONDO_HD void invert_pivot(Index place) const {
    const Offset first = Offset{place} * area();
    const double least = invert(place, diagonals) + nodes.size * std::log(kLeastShare);
    if (invert(place, pivots) > least) return;
    for (Offset at = first; at < first + area(); ++at) pivots[at] = diagonals[at];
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
  const Index count = e.nodes.count;
  const std::int64_t rows = std::int64_t{count} * n;
  for_each(queue, rows, [=] RONDO_HD(Index row) {
    const Index i = e.node_at[row / n];
    e.copy_row(i, row % n, i, e.diagonals + Offset{row} * n);
  });
  for_each_in_spans(queue, 2 * rows, lanes_for_spans(2 * rows, blocks * n),
                    SharedSpans{e.offsets, n}, [=] RONDO_HD(std::int64_t item, Offset k) {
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
      queue, entries, lanes_for_spans(count, blocks), Plus{}, SharedSpans{e.offsets + first, area},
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
                    SharedSpans{offsets + first, n}, [=] RONDO_HD(Index row, Offset k) {
                      e.scale_row(first + row / n, row % n, k);
                    });
}

}  // namespace

Buffer<double> shifts_for_dropped(const Matrix& matrix, const ColourOrdering& ordering) {
  if (matrix.ghosts().empty() && ordering.nodes.row(ordering.nodes.count) == matrix.rows() &&
      ordering.nodes.lead == 0 && ordering.blocks() == std::ssize(ordering.columns)) {
    return {};
  }
  const CsrView a = matrix.csr();
  const Nodes nodes = ordering.nodes;
  const Index* const colour = ordering.colour_of.data();
  Buffer<double> shifts(matrix.queue(), a.rows);
  double* const shift = shifts.data();
  fold_spans<double>(
      matrix.queue(), a.rows, std::max(a.lanes, 4), Plus{}, RowSpans{a.offsets},
      [=] RONDO_HD(Index row, Offset k) {
        const Index i = nodes.of(row);
        const Index j = nodes.of(a.columns[k]);
        const bool is_kept = i >= 0 && j >= 0 ? i == j || colour[i] != colour[j]
                                              : a.global(a.columns[k]) / nodes.size ==
                                                    (a.global.first + row) / nodes.size;
        return is_kept ? 0 : std::fabs(a.values[k]);
      },
      [=] RONDO_HD(Index row, double dropped) {
        const Offset diagonal = find_entry(a, row, a.global.first + row);
        shift[row] =
            diagonal < a.offsets[row + 1] ? std::copysign(dropped / 2, a.values[diagonal]) : 0;
      });
  return shifts;
}

void factorize_dilu(const Matrix& a, const ColourOrdering& ordering, PivotRules rules,
                    const double* shifts, DiluFactors& factors) {
  Queue& queue = a.queue();
  Buffer<double> row_sizes(queue, a.rows());
  Buffer<std::int64_t> column_sizes(queue, a.rows());
  Buffer<double> diagonals(queue, rules.definite ? 0 : factors.inverse_pivots.size());
  Buffer<double> couplings(queue, factors.triangles.size());
  queue.zero(column_sizes);
  const Elimination e{a.csr(),
                      ordering.nodes,
                      rules,
                      ordering.node_at.data(),
                      ordering.place_of.data(),
                      ordering.offsets.data(),
                      ordering.columns.data(),
                      shifts,
                      row_sizes.data(),
                      column_sizes.data(),
                      rules.definite ? factors.inverse_pivots.data() : diagonals.data(),
                      couplings.data(),
                      factors.inverse_pivots.data(),
                      factors.triangles.data()};
  measure_rows(queue, e);
  copy_blocks(queue, e, ordering.blocks());
  const Index count = ordering.nodes.count;
  if (rules.definite) {
    for_each(queue, count, [=] RONDO_HD(Index place) { e.invert(place, e.pivots); });
    scale_rows(queue, e, e.offsets + count, 0, count,
               ordering.blocks() - ordering.starts.back().lower);
  }
  for (int colour = 0; !rules.definite && colour < ordering.colours(); ++colour) {
    const ColourOrdering::Start from = ordering.starts[colour];
    const ColourOrdering::Start to = ordering.starts[colour + 1];
    find_pivots(queue, e, from.place, to.place - from.place, to.lower - from.lower);
    scale_rows(queue, e, e.offsets + count, from.place, to.place - from.place,
               to.upper - from.upper);
  }
  scale_rows(queue, e, e.offsets, 0, count, ordering.starts.back().lower);
}

}  // namespace rondo::detail

#pragma once

// RAP for a P with at most one entry a row. It then has no more terms than RA, and a thread takes
// each. So a row may have millions, which would keep one block at its hash table for long.
//
// Include this from kernel files only.

#include "runtime/scan.hpp"
#include "runtime/sort.hpp"
#include "sparse/fold.hpp"
#include "sparse/row_accumulator.hpp"

namespace rondo::detail {

/// The products of an entry of R and an entry of that row of A, numbered in turn.
template <class Value>
struct ProductTerms {
  RowAccumulator<Value> factors;
  const Offset* starts;  ///< For each entry of R.
  Offset entries;

  struct Term {
    Index row;
    GlobalIndex column;  ///< -1 if the row of P is empty.
    std::int64_t value;  ///< On its row's scale.
  };

  RONDO_HD Term operator()(Offset term) const {
    const BasicCsrView<Value>& r = factors.r;
    const Offset e = lower_bound(starts, 0, entries, term + 1) - 1;
    const auto row = static_cast<Index>(lower_bound(r.offsets, 0, r.rows, e + 1) - 1);
    const Row<double> of_a = factors.a[r.columns[e]];
    const Offset k = term - starts[e];
    const Row<Value> of_p = factors.p[of_a.columns[k]];
    if (of_p.length == 0) return {row, -1, 0};
    const RowScales scale = factors.scales[row];
    const double ra = r.values[e] * power_of_two(scale.ra) * of_a.values[k];
    return {row, factors.p.ghosts.global(of_p.columns[0]),
            static_cast<std::int64_t>(ra * power_of_two(scale.p) * of_p.values[0])};
  }
};

/// The `starts` of those terms, for R's `entries`, and then their number.
template <class Value>
Buffer<Offset> number_terms(Queue& queue, RowAccumulator<Value> factors, Offset entries) {
  Buffer<Offset> starts(queue, entries + 1);
  Offset* const start = starts.data();
  for_each(queue, entries,
           [=] RONDO_HD(Offset e) { start[e] = factors.a[factors.r.columns[e]].length; });
  enqueue_counts_to_offsets(queue, starts);
  return starts;
}

/// Sorts the `count` terms, and keeps each place once. P has `columns` in all, and these `ghosts`.
template <class Value>
Csr sort_into_pattern(Queue& queue, ProductTerms<Value> terms, Offset count, GlobalIndex columns,
                      GhostsView ghosts) {
  const Index rows = terms.factors.r.rows;
  const std::int64_t nowhere = rows * columns;
  Buffer<std::int64_t> places(queue, count);
  std::int64_t* const unsorted = places.data();
  for_each(queue, count, [=] RONDO_HD(Offset k) {
    const auto term = terms(k);
    unsorted[k] = term.column < 0 ? nowhere : term.row * columns + term.column;
  });
  if (count > 0) sort_keys(queue, places, nowhere + 1);
  const std::int64_t* const place = places.data();

  Buffer<Offset> positions(queue, count + 1);
  Offset* const position = positions.data();
  for_each(queue, count, [=] RONDO_HD(Offset k) {
    position[k] = place[k] < nowhere && (k == 0 || place[k - 1] != place[k]);
  });
  Csr csr{Buffer<Offset>(queue, rows + 1),
          Buffer<Index>(queue, counts_to_offsets(queue, positions))};
  Offset* const offsets = csr.offsets.data();
  Index* const local = csr.columns.data();
  const LocalToGlobal global = terms.factors.p.ghosts.global;
  for_each(queue, rows + 1, [=] RONDO_HD(Index row) {
    offsets[row] = position[lower_bound(place, 0, count, row * columns)];
  });
  for_each(queue, count, [=] RONDO_HD(Offset k) {
    if (position[k + 1] == position[k]) return;
    const GlobalIndex column = place[k] % columns;
    const bool is_own = column >= global.first && column - global.first < global.own;
    local[position[k]] = is_own ? static_cast<Index>(column - global.first)
                                : global.own + ghosts.place(ghosts.count_below(column));
  });
  return csr;
}

/// Adds the `count` terms up into a matrix with that pattern. It never waits.
template <class Value>
void add_up_terms(ProductTerms<Value> terms, Offset count, Matrix& matrix) {
  Queue& queue = matrix.queue();
  Buffer<std::int64_t> totals(queue, matrix.nonzeros());
  queue.zero(totals);
  std::int64_t* const total = totals.data();
  double* const values = matrix.values().data();
  const CsrView c = matrix.csr();
  for_each(queue, count, [=] RONDO_HD(Offset k) {
    const auto term = terms(k);
    if (term.column < 0) return;
    const auto is_before = [&](Offset at) { return c.global(c.columns[at]) < term.column; };
    atomic_add(total + partition_point(c.offsets[term.row], c.offsets[term.row + 1], is_before),
               term.value);
  });
  const RowScales* const scales = terms.factors.scales;
  for_each_entry(queue, c, [=] RONDO_HD(Index row, Offset k) {
    values[k] = static_cast<double>(total[k]) * scales[row].unit();
  });
}

}  // namespace rondo::detail

#include "sparse/transpose.hpp"

#include <algorithm>

#include "rondo/runtime/error.hpp"
#include "runtime/ask.hpp"
#include "runtime/sort.hpp"
#include "sparse/find.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

/// For each entry in a ghost column: its position, plus all entries times the number of its owner
/// among the neighbours. They ascend.
Buffer<Offset> find_foreign_entries(const Pattern& pattern) {
  if (pattern.ghosts().empty()) return {};
  Queue& queue = pattern.queue();
  std::vector<Offset> ends;
  for (const Neighbour& one : pattern.halo().scatter().neighbours()) {
    ends.push_back(one.received.end());
  }
  const Buffer<Offset> on_device(queue, ends);
  const View<const Offset> end = on_device.view();
  const CsrView a = pattern.csr();
  const Offset entries = pattern.nonzeros();
  const Offset count =
      count_if(queue, entries, [=] RONDO_HD(Offset k) { return a.columns[k] >= a.own_columns; });
  return find_sorted(queue, entries, count, entries * std::ssize(ends), [=] RONDO_HD(Offset k) {
    const Offset ghost = a.columns[k] - a.own_columns;
    return ghost < 0 ? -1 : lower_bound(end.data(), 0, end.size(), ghost + 1) * entries + k;
  });
}

Scatter to_owners(const Pattern& pattern, View<const Offset> keys) {
  std::map<int, std::int64_t> counts;
  if (!keys.empty()) {
    const std::vector<Neighbour>& neighbours = pattern.halo().scatter().neighbours();
    std::vector<std::int64_t> starts;
    for (Offset k = 0; k <= std::ssize(neighbours); ++k) starts.push_back(k * pattern.nonzeros());
    starts = ask(pattern.queue(), starts, [=] RONDO_HD(Offset key) {
      return lower_bound(keys.data(), 0, keys.size(), key);
    });
    for (std::size_t k = 0; k < neighbours.size(); ++k) {
      counts[neighbours[k].worker] = starts[k + 1] - starts[k];
    }
  }
  return Scatter::sending(pattern.worker(), counts);
}

/// The global rows, and then the global columns, of the entries that others have in this worker's
/// columns; the rows ascend. It makes plain positions of the keys.
Buffer<GlobalIndex> trade_places(const Pattern& pattern, const Scatter& scatter, Offset* keys) {
  const CsrView a = pattern.csr();
  const GlobalIndex first_row = pattern.first_row();
  const Offset entries = pattern.nonzeros();
  const Offset count = scatter.sent();
  Buffer<GlobalIndex> ours(pattern.queue(), 2 * count);
  Buffer<GlobalIndex> theirs(pattern.queue(), 2 * scatter.received());
  GlobalIndex* const out = ours.data();
  for_each(pattern.queue(), count, [=] RONDO_HD(Offset j) {
    const Offset k = keys[j] %= entries;
    out[j] = first_row + lower_bound(a.offsets, 0, a.rows, k + 1) - 1;
    out[count + j] = a.global(a.columns[k]);
  });
  scatter.run(Cargo::of(out, theirs.data()).with(out + count, theirs.data() + scatter.received()));
  return theirs;
}

// Lines up the entries of this worker and those that others have in its columns, by global row.
// A stable sort by column then gives the transpose, followed by the entries that were sent away.
Pattern transpose_pattern(const Pattern& pattern, const Scatter& scatter, Offset* keys,
                          Offset* places) {
  Queue& queue = pattern.queue();
  const CsrView a = pattern.csr();
  const Offset arrived = scatter.received();
  const Offset own = pattern.nonzeros();
  if (a.rows + arrived > kMostLocalRows) {
    throw Error(ErrorKind::invalid_input,
                "other devices have too many entries in one device's columns; use more devices, "
                "or a better partition");
  }
  const Buffer<GlobalIndex> theirs = trade_places(pattern, scatter, keys);
  const GlobalIndex* const their_rows = theirs.data();
  Offset before = 0;
  for (const Neighbour& one : scatter.neighbours()) {
    if (one.worker < pattern.worker().id()) before = one.received.end();
  }

  Buffer<Index> columns(queue, own + arrived);
  Buffer<Index> rows(queue, own + arrived);  // One that arrived has its number after the own rows.
  Index* const column = columns.data();
  Index* const row = rows.data();
  for_each(queue, arrived, [=] RONDO_HD(Offset j) {
    const Offset at = j < before ? j : j + own;
    column[at] = static_cast<Index>(their_rows[arrived + j] - a.global.first);
    row[at] = static_cast<Index>(a.rows + j);
  });
  for_each_entry(queue, a, [=] RONDO_HD(Index i, Offset k) {
    column[before + k] = a.columns[k];
    row[before + k] = i;
  });
  sort_by_key(queue, columns, rows, a.own_columns + static_cast<Index>(pattern.ghosts().size()));

  Csr csr{.offsets = Buffer<Offset>(queue, a.own_columns + 1)};
  const Index* const sorted = columns.data();
  Offset* const offsets = csr.offsets.data();
  for_each(queue, a.own_columns + 1,
           [=] RONDO_HD(Index j) { offsets[j] = lower_bound(sorted, 0, own + arrived, j); });
  columns = {};
  if (scatter.neighbours().empty()) {
    csr.columns = std::move(rows);
  } else {
    csr.ghosts = merge_ghosts(queue, a.rows, {}, {their_rows, static_cast<Index>(arrived)}).list;
    csr.columns = Buffer<Index>(queue, own + arrived - scatter.sent());
    const GhostsView ghosts = ascending(csr.ghosts);
    const Index* const from = rows.data();
    Index* const to = csr.columns.data();
    for_each(queue, std::ssize(csr.columns), [=] RONDO_HD(Offset k) {
      const Index j = from[k] - a.rows;
      to[k] = j < 0 ? from[k] : a.rows + ghosts.count_below(their_rows[j]);
      if (j >= 0) places[j] = k;
    });
  }
  return {pattern.worker(), pattern.column_partition(), pattern.row_partition(), std::move(csr)};
}

}  // namespace

Transposition::Transposition(const Pattern& a)
    : sent_(find_foreign_entries(a)),
      scatter_(to_owners(a, sent_)),
      places_(a.queue(), scatter_.received()),
      pattern_(transpose_pattern(a, scatter_, sent_.data(), places_.data())) {}

template <class Value>
void Transposition::copy_values(const BasicMatrix<Value>& a, BasicMatrix<Value>& transposed) const {
  Queue& queue = a.queue();
  Value* const values = transposed.values().data();
  const BasicCsrView<Value> rows = a.csr();
  const CsrView t = pattern_.csr();
  Buffer<Value> ours(queue, sent_.size());
  Buffer<Value> theirs(queue, places_.size());
  Value* const out = ours.data();
  Value* const in = theirs.data();
  const Offset* const sent = sent_.data();
  const Offset* const places = places_.data();
  for_each(queue, std::ssize(ours), [=] RONDO_HD(Offset j) { out[j] = rows.values[sent[j]]; });
  scatter_.run(Cargo::of(out, in));
  for_each(queue, std::ssize(theirs), [=] RONDO_HD(Offset j) { values[places[j]] = in[j]; });
  for_each_entry(queue, t, [=] RONDO_HD(Index j, Offset k) {
    const Index row = t.columns[k];
    if (row >= rows.rows) return;
    const auto is_before = [&](Offset at) {
      return rows.global(rows.columns[at]) < rows.global(j);
    };
    values[k] =
        rows.values[partition_point(rows.offsets[row], rows.offsets[row + 1] - 1, is_before)];
  });
}

template void Transposition::copy_values(const FloatMatrix&, FloatMatrix&) const;
template void Transposition::copy_values(const Matrix&, Matrix&) const;

}  // namespace rondo::detail

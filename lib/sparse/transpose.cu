#include "sparse/transpose.hpp"

#include <algorithm>

#include "runtime/sort.hpp"
#include "sparse/find.hpp"
#include "sparse/fold.hpp"
#include "sparse/remote_rows.hpp"

namespace rondo::detail {
namespace {

std::vector<RowColumn> entries_in_ghost_columns(const Pattern& pattern) {
  if (pattern.ghosts().empty()) return {};
  const CsrView a = pattern.csr();
  const GlobalIndex first_row = pattern.first_row();
  return find_all<RowColumn>(
      pattern.queue(), pattern.nonzeros(),
      [=] RONDO_HD(Offset k) { return a.columns[k] >= a.own_columns; },
      [=] RONDO_HD(Offset k) {
        const Offset row = lower_bound(a.offsets, 0, a.rows, k + 1) - 1;
        return RowColumn{first_row + row, a.global(a.columns[k])};
      });
}

}  // namespace

// Lines up the entries of this worker and those that others have in its columns, by global row.
// A stable sort by column then gives the transpose, followed by the entries that were sent away.
Pattern transpose_pattern(const Pattern& pattern) {
  Queue& queue = pattern.queue();
  const CsrView a = pattern.csr();
  const std::vector<RowColumn> sent = entries_in_ghost_columns(pattern);
  std::vector<RowColumn> theirs = pattern.halo().send_to_owners(sent);
  std::sort(theirs.begin(), theirs.end(), [](auto x, auto y) { return x.row < y.row; });

  Csr csr{.offsets = Buffer<Offset>(queue, a.own_columns + 1)};
  std::vector<Index> their_rows;
  std::vector<Index> their_columns;
  Offset before = 0;
  for (const auto& [row, column] : theirs) {
    if (csr.ghosts.empty() || csr.ghosts.back() != row) csr.ghosts.push_back(row);
    their_rows.push_back(static_cast<Index>(a.rows + csr.ghosts.size() - 1));
    their_columns.push_back(static_cast<Index>(column - a.global.first));
    before += row < pattern.first_row() ? 1 : 0;
  }
  const Offset total = pattern.nonzeros() + std::ssize(theirs);
  const auto around_own = [&](const std::vector<Index>& items) {
    Buffer<Index> all(queue, total);
    const std::size_t after = items.size() - before;
    queue.copy(all.view().subview(0, before), View(items.data(), before));
    queue.copy(all.view().subview(total - after, after), View(items.data() + before, after));
    return all;
  };
  Buffer<Index> columns = around_own(their_columns);
  Buffer<Index> rows = around_own(their_rows);
  Index* const own_columns = columns.data() + before;
  Index* const own_rows = rows.data() + before;
  for_each_entry(queue, a, [=] RONDO_HD(Index row, Offset k) {
    own_columns[k] = a.columns[k];
    own_rows[k] = row;
  });
  sort_by_key(queue, columns, rows, a.own_columns + static_cast<Index>(pattern.ghosts().size()));

  const Index* const sorted = columns.data();
  Offset* const offsets = csr.offsets.data();
  for_each(queue, a.own_columns + 1,
           [=] RONDO_HD(Index j) { offsets[j] = lower_bound(sorted, 0, total, j); });
  csr.columns = sent.empty() ? std::move(rows)
                             : Buffer<Index>(queue, rows.view().subview(0, total - sent.size()));
  return {pattern.worker(), pattern.column_partition(), pattern.row_partition(), std::move(csr)};
}

template <class Value>
void transpose_values(const BasicMatrix<Value>& a, BasicMatrix<Value>& transposed) {
  Value* const values = transposed.values().data();
  const GhostRows<Value> fetched(a, transposed.halo());
  const GhostedRows<Value> rows = fetched.view();
  const CsrView t = transposed.Pattern::csr();
  for_each_entry(a.queue(), t, [=] RONDO_HD(Index j, Offset k) {
    const Row<Value> row = rows[t.columns[k]];
    const LocalToGlobal& global = rows.ghosts.global;
    const auto is_before = [&](Offset at) { return global(row.columns[at]) < global(j); };
    values[k] = row.values[partition_point(0, row.length - 1, is_before)];
  });
}

template void transpose_values(const FloatMatrix&, FloatMatrix&);
template void transpose_values(const Matrix&, Matrix&);

}  // namespace rondo::detail

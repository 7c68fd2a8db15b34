#include "precond/ilu/block.hpp"

#include "rondo/runtime/launch.hpp"
#include "runtime/scan.hpp"
#include "runtime/sort.hpp"

namespace rondo::detail {
namespace {

struct BlockRows {
  CsrView a;
  View<const Index> places;

  [[nodiscard]] RONDO_HD Index column(Offset k) const {
    const Index j = a.columns[k];
    return !places.empty() ? places[j] : j < a.rows ? j : -1;
  }

  /// Calls `use(column, source)` for a row's entries, which ascend if no column has moved.
  template <class Use>
  RONDO_HD void visit(Index row, Use use) const {
    bool lacks_diagonal = true;
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) lacks_diagonal &= column(k) != row;
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      if (lacks_diagonal && column(k) > row) {
        use(row, -1);
        lacks_diagonal = false;
      }
      if (column(k) >= 0) use(column(k), k);
    }
    if (lacks_diagonal) use(row, -1);
  }
};

}  // namespace

IluBlock extract_block(const Matrix& a, View<const Index> places) {
  Queue& queue = a.queue();
  const BlockRows rows{a.csr(), places};
  IluBlock block{.offsets = Buffer<Offset>(queue, a.rows() + 1),
                 .diagonals = Buffer<Offset>(queue, a.rows())};
  Offset* const offsets = block.offsets.data();
  for_each(queue, a.rows(), [=] RONDO_HD(Index row) {
    Offset length = 0;
    rows.visit(row, [&](Index, Offset) { ++length; });
    offsets[row] = length;
  });
  Buffer<std::int64_t> keys(queue, counts_to_offsets(queue, block.offsets));
  block.sources = Buffer<Offset>(queue, keys.size());
  std::int64_t* const unsorted = keys.data();
  Offset* const sources = block.sources.data();
  for_each(queue, a.rows(), [=] RONDO_HD(Index row) {
    Offset k = offsets[row];
    rows.visit(row, [&](Index column, Offset source) {
      unsorted[k] = column;
      sources[k++] = source;
    });
  });
  if (!places.empty()) sort_segments(queue, block.offsets, keys, block.sources);

  block.columns = Buffer<Index>(queue, keys.size());
  const std::int64_t* const sorted = keys.data();
  Index* const columns = block.columns.data();
  Offset* const diagonals = block.diagonals.data();
  for_each(queue, std::ssize(keys),
           [=] RONDO_HD(Offset k) { columns[k] = static_cast<Index>(sorted[k]); });
  for_each(queue, a.rows(), [=] RONDO_HD(Index row) {
    diagonals[row] = lower_bound(columns, offsets[row], offsets[row + 1], row);
  });
  return block;
}

}  // namespace rondo::detail

#include "sparse/transpose.hpp"

#include <algorithm>

#include "comm/host_comm.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/scan.hpp"
#include "runtime/sort.hpp"
#include "sparse/fold.hpp"
#include "sparse/ghost_rows.hpp"

namespace rondo::detail {
namespace {

/// The entries of a worker's rows, by local column and then by row.
struct ByColumn {
  Buffer<Index> columns;
  Buffer<Index> rows;
};

ByColumn sort_by_column(const Pattern& pattern) {
  Queue& queue = pattern.queue();
  const PatternView a = pattern.view();
  ByColumn sorted{Buffer<Index>(queue, pattern.nonzeros()),
                  Buffer<Index>(queue, pattern.nonzeros())};
  Index* const columns = sorted.columns.data();
  Index* const rows = sorted.rows.data();
  for_each_entry(queue, a, [=] RONDO_HD(Index row, Offset k) {
    columns[k] = a.columns[k];
    rows[k] = row;
  });
  sort_by_key(queue, sorted.columns, sorted.rows,
              a.own_columns + static_cast<Index>(pattern.ghosts().size()));
  return sorted;
}

/// An entry of another worker's row in one of this worker's columns.
struct Visitor {
  GlobalIndex column;  ///< Local.
  GlobalIndex row;

  bool operator<(const Visitor& other) const {
    return column != other.column ? column < other.column : row < other.row;
  }
};

Offset count_own(Queue& queue, View<const Index> sorted_columns, Index own_columns) {
  Buffer<Offset> count(queue, 1);
  Offset* const out = count.data();
  single(queue, [=] RONDO_HD() {
    *out = lower_bound(sorted_columns.data(), 0, sorted_columns.size(), own_columns);
  });
  return read_one(queue, out);
}

/// Sends away the entries from `own` on, which lie in ghost columns. Returns those that came,
/// sorted.
std::vector<Visitor> trade(const Pattern& a, const ByColumn& sorted, Offset own) {
  if (a.worker().team_size() == 1) return {};
  const auto columns = a.queue().read(sorted.columns.view().subview(own, a.nonzeros() - own));
  const auto rows = a.queue().read(sorted.rows.view().subview(own, a.nonzeros() - own));
  Parcels<Visitor> parcels;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const Index ghost = columns[k] - a.view().own_columns;
    const int owner = a.import().owners()[ghost];
    parcels[owner].push_back(
        {a.ghosts()[ghost] - a.column_partition().first(owner), a.first_row() + rows[k]});
  }
  std::vector<Visitor> visitors;
  for (const auto& [from, parcel] : host_comm(a.worker()).exchange(std::move(parcels))) {
    visitors.insert(visitors.end(), parcel.begin(), parcel.end());
  }
  std::sort(visitors.begin(), visitors.end());
  return visitors;
}

/// Merges the worker's own entries and the visitors, whose rows become the ghosts.
Csr merge(const Pattern& a, ByColumn sorted, Offset own, const std::vector<Visitor>& visitors) {
  Queue& queue = a.queue();
  const Index own_columns = a.view().own_columns;
  Csr csr{.offsets = Buffer<Offset>(queue, own_columns + 1)};
  for (const Visitor& visitor : visitors) csr.ghosts.push_back(visitor.row);
  std::sort(csr.ghosts.begin(), csr.ghosts.end());
  csr.ghosts.erase(std::unique(csr.ghosts.begin(), csr.ghosts.end()), csr.ghosts.end());

  // In column j, visitors of rank 2j come before the own entries, and those of 2j + 1 after them.
  std::vector<GlobalIndex> ranks;
  std::vector<Index> numbers;
  for (const auto& [column, row] : visitors) {
    ranks.push_back(2 * column + (row >= a.first_row() ? 1 : 0));
    const Offset ghost = lower_bound(csr.ghosts.data(), 0, std::ssize(csr.ghosts), row);
    numbers.push_back(static_cast<Index>(a.rows() + ghost));
  }
  const Buffer<GlobalIndex> device_ranks(queue, ranks);
  const Buffer<Index> device_numbers(queue, numbers);
  const GlobalIndex* const rank = device_ranks.data();
  const Index* const number = device_numbers.data();
  const Offset guests = std::ssize(visitors);
  const Index* const column = sorted.columns.data();
  const Index* const row = sorted.rows.data();

  Offset* const offsets = csr.offsets.data();
  for_each(queue, own_columns + 1, [=] RONDO_HD(Index j) {
    offsets[j] = lower_bound(column, 0, own, j) + lower_bound(rank, 0, guests, GlobalIndex{2} * j);
  });
  if (guests == 0 && own == a.nonzeros()) {
    csr.columns = std::move(sorted.rows);
    return csr;
  }
  csr.columns = Buffer<Index>(queue, own + guests);
  Index* const merged = csr.columns.data();
  for_each(queue, own, [=] RONDO_HD(Offset k) {
    merged[k + lower_bound(rank, 0, guests, GlobalIndex{2} * column[k] + 1)] = row[k];
  });
  for_each(queue, guests, [=] RONDO_HD(Offset k) {
    merged[k + lower_bound(column, 0, own, static_cast<Index>((rank[k] + 1) / 2))] = number[k];
  });
  return csr;
}

}  // namespace

Pattern transpose(const Pattern& a) {
  ByColumn sorted = sort_by_column(a);
  const Offset own = a.ghosts().empty()
                         ? a.nonzeros()
                         : count_own(a.queue(), sorted.columns, a.view().own_columns);
  const std::vector<Visitor> visitors = trade(a, sorted, own);
  return {a.worker(), a.column_partition(), a.row_partition(),
          merge(a, std::move(sorted), own, visitors)};
}

template <class Value>
void transpose_values(Operand<Value> a, const Pattern& transposed, Value* values) {
  const GhostRows<Value> imported(a, transposed.import());
  const RowsView<Value> rows = imported.view();
  const PatternView t = transposed.view();
  for_each_entry(transposed.queue(), t, [=] RONDO_HD(Index j, Offset k) {
    const Row<Value> row = rows[t.columns[k]];
    Index low = 0;
    for (Index high = row.length - 1; low < high;) {
      const Index middle = low + (high - low) / 2;
      if (rows.names(row.columns[middle]) < rows.names(j)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    values[k] = row.values[low];
  });
}

template void transpose_values(Operand<float>, const Pattern&, float*);
template void transpose_values(Operand<double>, const Pattern&, double*);

}  // namespace rondo::detail

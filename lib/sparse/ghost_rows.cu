#include "sparse/ghost_rows.hpp"

#include <map>
#include <unordered_map>

#include "comm/host_comm.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/scan.hpp"

namespace rondo::detail {
namespace {

/// A row travels as one of these that holds its length, and then its entries.
struct Entry {
  GlobalIndex column;
  double value;
};

template <class Value>
std::vector<Entry> pack(Operand<Value> matrix, View<const Index> rows) {
  if (rows.empty()) return {};
  Queue& queue = matrix.pattern.queue();
  const PatternView a = matrix.pattern.view();
  const ColumnNames names = matrix.pattern.names();
  const Value* const values = matrix.values;
  Buffer<Offset> starts(queue, rows.size() + 1);
  Offset* const start = starts.data();
  for_each(queue, std::ssize(rows), [=] RONDO_HD(Index i) { start[i] = 1 + a.length(rows[i]); });
  Buffer<Entry> packed(queue, counts_to_offsets(queue, starts));
  Entry* const entries = packed.data();
  for_each(queue, std::ssize(rows), [=] RONDO_HD(Index i) {
    Entry* out = entries + start[i];
    *out++ = {a.length(rows[i]), 0};
    for (Offset k = a.offsets[rows[i]]; k < a.offsets[rows[i] + 1]; ++k) {
      *out++ = {names(a.columns[k]), values[k]};
    }
  });
  return queue.read(packed);
}

Parcels<Entry> address(const std::vector<Entry>& packed, const Import& import) {
  Parcels<Entry> parcels;
  const Entry* next = packed.data();
  for (const auto& [asker, count] : import.askers()) {
    const Entry* const first = next;
    for (Index row = 0; row < count; ++row) next += 1 + next->column;
    parcels[asker].assign(first, next);
  }
  return parcels;
}

}  // namespace

template <class Value>
GhostRows<Value>::GhostRows(Operand<Value> matrix, const Import& import)
    : ghosts_(matrix.pattern.ghosts()) {
  const Pattern& pattern = matrix.pattern;
  const PatternView& a = pattern.view();
  int lane_bits = 0;
  while (lane_bits < 5 && pattern.mean_length() > kEntriesALane << lane_bits) ++lane_bits;
  view_ = {a.rows, lane_bits, {a.offsets, a.columns, matrix.values}, {}, pattern.names()};
  if (pattern.worker().team_size() == 1) return;
  Parcels<Entry> parcels =
      host_comm(pattern.worker()).exchange(address(pack(matrix, import.picks()), import));
  if (parcels.empty()) return;

  std::unordered_map<GlobalIndex, Index> numbers;
  for (Index next = a.own_columns; const GlobalIndex ghost : ghosts_) numbers[ghost] = next++;
  const auto number = [&, first = view_.names.first](GlobalIndex column) {
    if (column >= first && column < first + a.own_columns)
      return static_cast<Index>(column - first);
    const auto [known, is_new] = numbers.try_emplace(column, a.own_columns + ghosts_.size());
    if (is_new) ghosts_.push_back(column);
    return known->second;
  };
  std::vector<Offset> offsets{0};
  std::vector<Index> columns;
  std::vector<Value> values;
  std::map<int, std::size_t> taken;
  for (const int owner : import.owners()) {
    const Entry* const row = parcels[owner].data() + taken[owner];
    taken[owner] += 1 + row->column;
    for (const Entry& entry : std::span(row + 1, row->column)) {
      columns.push_back(number(entry.column));
      values.push_back(static_cast<Value>(entry.value));
    }
    offsets.push_back(std::ssize(columns));
  }
  Queue& queue = pattern.queue();
  ghost_names_ = {queue, ghosts_};
  offsets_ = {queue, offsets};
  columns_ = {queue, columns};
  values_ = {queue, values};
  view_.ghosts = {offsets_.data(), columns_.data(), values_.data()};
  view_.names.ghosts = ghost_names_.data();
}

template class GhostRows<float>;
template class GhostRows<double>;

}  // namespace rondo::detail

// A user's pattern against the one that an `Assembly` holds, of which the `ValueMap` is the key.

#include "runtime/sort.hpp"
#include "sparse/assembly.hpp"
#include "sparse/find.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

template <class RawOffset>
bool has_offsets(Queue& queue, View<const RawOffset> raw, const Offset* offsets) {
  return !find_first(queue, std::ssize(raw),
                     [=] RONDO_HD(Index i) { return raw[i] != raw[0] + offsets[i]; });
}

/// Whether each of the user's entries has the column of the entry to which its value would go.
template <class Column>
bool has_columns(Queue& queue, CsrView a, const Offset* starts, const Offset* order,
                 const Column* columns, int base) {
  Buffer<std::int64_t> flag(queue, 1);
  queue.zero(flag);
  std::int64_t* const differs = flag.data();
  for_each_entry(queue, a, [=] RONDO_HD(Index, Offset entry) {
    const GlobalIndex column = a.global(a.columns[entry]) + base;
    const Offset end = starts != nullptr ? starts[entry + 1] : entry + 1;
    for (Offset k = starts != nullptr ? starts[entry] : entry; k < end; ++k) {
      if (columns[order != nullptr ? order[k] : k] != column) *differs = 1;
    }
  });
  return read_count(queue, differs) == 0;
}

/// The same after a stable sort of each row, whose order then replaces the map's.
template <class Column>
bool has_columns_reordered(Queue& queue, CsrView a, View<const Offset> raw_offsets,
                           View<const Column> columns, int base, ValueMap& map) {
  Buffer<Offset> order(queue, columns.size());
  Buffer<GlobalIndex> sorted(queue, columns.size());
  Offset* const places = order.data();
  GlobalIndex* const keys = sorted.data();
  for_each(queue, std::ssize(columns), [=] RONDO_HD(Offset k) {
    places[k] = k;
    keys[k] = columns[k];
  });
  sort_segments(queue, raw_offsets, sorted, order);
  if (!has_columns<GlobalIndex>(queue, a, map.starts.data(), nullptr, sorted.data(), base))
    return false;
  map.order = std::move(order);
  return true;
}

}  // namespace

bool Assembly::match_pattern(const RawRows& raw) {
  Queue& queue = worker_.queue();
  const CsrView a = matrix().lasting_pattern();
  if (a.rows == 0) return true;
  const View<const Offset> offsets(map_.starts.empty() ? a.offsets : map_.raw_offsets.data(),
                                   a.rows + 1);
  const auto match_offsets = [&](auto given) {
    return given.size() == offsets.size() && has_offsets(queue, given, offsets.data());
  };
  const auto match_columns = [&](auto given) {
    return has_columns(queue, a, map_.starts.data(), map_.order.data(), given.data(), raw.base) ||
           has_columns_reordered(queue, a, offsets, given, raw.base, map_);
  };
  return std::visit(match_offsets, raw.offsets) && std::visit(match_columns, raw.columns);
}

}  // namespace rondo::detail

#pragma once

// Finding and numbering, on the device, the columns that other workers own.

#include "rondo/comm/team.hpp"
#include "sparse/csr.hpp"

namespace rondo::detail {

struct GhostsView {
  const GlobalIndex* list = nullptr;
  Index count = 0;
  /// Where in the list the k-th lowest is; null if the list ascends.
  const Index* places = nullptr;

  [[nodiscard]] RONDO_HD Index place(Offset k) const {
    return places != nullptr ? places[k] : static_cast<Index>(k);
  }
  [[nodiscard]] RONDO_HD GlobalIndex in_order(Offset k) const { return list[place(k)]; }
  [[nodiscard]] RONDO_HD Index count_below(GlobalIndex index) const {
    return static_cast<Index>(
        partition_point(0, count, [&](Offset k) { return in_order(k) < index; }));
  }
};

inline GhostsView ascending(View<const GlobalIndex> list) {
  return {list.data(), static_cast<Index>(list.size())};
}

/// A list that has grown. The earlier ghosts keep their places, so that a matrix which was numbered
/// for them can take a vector with more.
struct Ghosts {
  Buffer<GlobalIndex> list;
  Buffer<Index> places;  ///< Empty if the list ascends.

  [[nodiscard]] GhostsView view() const {
    return {list.data(), static_cast<Index>(list.size()), places.data()};
  }
};

/// `known`, and after them those of `more` that are new, ascending. `more` may repeat itself. With
/// `wanted`, a flag for each of its places, the others are left out. `own` columns come before all.
Ghosts merge_ghosts(Queue& queue, Index own, GhostsView known, GhostsView more,
                    const std::uint8_t* wanted = nullptr);

/// The columns of a worker, and of all, counted as its input counts them.
struct ColumnRange {
  GlobalIndex first;
  Index own;
  GlobalIndex all;
  int base;

  ColumnRange(const Partition& columns, int worker, int base = 0)
      : first(columns.first(worker) + base),
        own(static_cast<Index>(columns.count(worker))),
        all(columns.rows()),
        base(base) {}

  static constexpr Index kForeign = -2;
  /// The local column, or `kForeign`; or -1 for none, which is any below the base.
  RONDO_HD Index operator()(GlobalIndex column) const {
    if (column < base) return -1;
    return column >= first && column - first < own ? static_cast<Index>(column - first) : kForeign;
  }
};

/// Replaces each `kForeign` in `local`, of which there are `foreign`, by its ghost's column.
template <class Column>
Ghosts number_foreign(Queue& queue, View<const Column> global, ColumnRange range, Index* local,
                      Offset foreign, GhostsView known = {});

/// Fills `local` from global columns, and returns the ghosts: `known`, and any more that occur.
template <class Column>
Ghosts localize(Worker& worker, View<const Column> global, ColumnRange range, Buffer<Index>& local,
                GhostsView known = {});

/// The same for `csr.columns` and `csr.ghosts`.
inline void localize(Worker& worker, View<const GlobalIndex> global, const Partition& columns,
                     Csr& csr) {
  csr.ghosts = localize(worker, global, {columns, worker.id()}, csr.columns).list;
}

/// Gives `csr`, whose columns are numbered for `ghosts`, only those that occur, ascending.
void keep_used_ghosts(Queue& queue, Index own, GhostsView ghosts, Csr& csr);

}  // namespace rondo::detail

#pragma once

#include "sparse/submatrix.hpp"

namespace rondo::detail {

/// Things that stand for rows: nodes, aggregates or coarse points.
struct Numbering {
  /// Each lies with one of its rows, and they are numbered in the order of those.
  Partition partition;
  /// For each own row, the global number of its one; -1 if it has none.
  Buffer<GlobalIndex> of_row;
};

/// A thing for each chosen row.
inline Numbering numbering_of(Selection chosen) {
  return {std::move(chosen.partition), std::move(chosen.numbers)};
}

/// Collective. For each of the numbered things, its rows.
Pattern members_of(const Pattern& a, const Numbering& numbering);

/// The own part and then the ghosts, in one array.
template <class T>
Buffer<T> join(Queue& queue, const Ghosted<T>& parts) {
  Buffer<T> whole(queue, parts.own.size() + parts.ghosts.size());
  queue.copy(whole.view().subview(0, parts.own.size()), parts.own);
  queue.copy(whole.view().subview(parts.own.size(), parts.ghosts.size()), parts.ghosts);
  return whole;
}

}  // namespace rondo::detail

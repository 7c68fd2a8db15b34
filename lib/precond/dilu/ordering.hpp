#pragma once

#include <vector>

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// The first entry of a row from that global column on.
RONDO_HD inline Offset find_entry(const CsrView& a, Index row, GlobalIndex column) {
  return partition_point(a.offsets[row], a.offsets[row + 1],
                         [&](Offset k) { return a.global(a.columns[k]) < column; });
}

/// The nodes of which a worker has all rows.
struct Nodes {
  Index count;
  int size;
  int lead;  ///< The own rows before the first.

  [[nodiscard]] RONDO_HD Index row(Index node, int r = 0) const { return lead + node * size + r; }
  /// For a local column; -1 for a ghost, or one of a node that is cut.
  [[nodiscard]] RONDO_HD Index of(Index column) const {
    return column >= lead && column < row(count) ? (column - lead) / size : -1;
  }

  /// The first entry of a row from that node's columns on.
  [[nodiscard]] RONDO_HD Offset find(const CsrView& a, Index in_row, Index node) const {
    return find_entry(a, in_row, a.global.first + row(node));
  }
  /// Whether an entry from `find` on is still that row's, and in the node's columns.
  [[nodiscard]] RONDO_HD bool holds(const CsrView& a, Index in_row, Index node, Offset k) const {
    return k < a.offsets[in_row + 1] && a.columns[k] < row(node + 1);
  }
};

/// A worker's nodes colour by colour, and the pattern of the blocks that couple different colours.
struct ColourOrdering {
  /// Where a colour starts: among the places, the blocks of L, and those of U.
  struct Start {
    Index place;
    Offset lower, upper;
  };

  Nodes nodes;
  Buffer<Index> colour_of, place_of, node_at;
  /// Compressed rows of blocks: L's for each place, and then U's. A row's nodes ascend.
  Buffer<Offset> offsets;
  Buffer<Index> columns;
  std::vector<Start> starts;  ///< Of the colours that occur, and then the end.

  [[nodiscard]] int colours() const { return static_cast<int>(starts.size()) - 1; }
  [[nodiscard]] Offset blocks() const { return starts.back().upper; }
};

/// With `has_weak_diagonal`, nodes that have no pivot of their own come last, where their
/// neighbours give them one. It waits, and does not communicate.
ColourOrdering order_by_colour(const Matrix& a, int block_size, bool has_weak_diagonal);

}  // namespace rondo::detail

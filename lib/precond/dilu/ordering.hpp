#pragma once

#include <vector>

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// A pivot below this share of its row's and its column's largest entries counts as zero.
inline constexpr double kTinyPivot = 1e-8;

/// The nodes that hold a worker's rows. The first and the last may lack rows that others have.
struct Nodes {
  Index rows;
  int size;
  int lead;  ///< The rows that the first lacks.

  [[nodiscard]] RONDO_HD Index count() const {
    return rows == 0 ? 0 : (lead + rows + size - 1) / size;
  }
  [[nodiscard]] RONDO_HD Index of(Index row) const { return (row + lead) / size; }
  [[nodiscard]] RONDO_HD Index row(Index node, int r) const { return node * size + r - lead; }
  [[nodiscard]] RONDO_HD bool has(Index row) const { return row >= 0 && row < rows; }
  /// The first own row from that node on.
  [[nodiscard]] RONDO_HD Index start(Index node) const {
    return node == 0 ? 0 : row(node, 0) < rows ? row(node, 0) : rows;
  }

  /// The first entry of a row in the own columns from that node on.
  [[nodiscard]] RONDO_HD Offset find(const CsrView& a, Index row, Index node) const {
    const GlobalIndex column = a.global.first + start(node);
    return partition_point(a.offsets[row], a.offsets[row + 1],
                           [&](Offset k) { return a.global(a.columns[k]) < column; });
  }
  /// Whether an entry from `find` on is still that row's, and in the node's own columns.
  [[nodiscard]] RONDO_HD bool holds(const CsrView& a, Index row, Index node, Offset k) const {
    return k < a.offsets[row + 1] && a.columns[k] < start(node + 1);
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
  Buffer<Index> node_at, place_of;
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

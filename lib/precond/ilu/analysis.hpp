#pragma once

#include <memory>

#include "precond/ilu/block.hpp"

namespace rondo::detail {

/// Rows level by level: each needs only those of earlier levels. A -1 fills up a level's last warp.
struct LevelOrder {
  Buffer<Index> rows;
  Index levels = 0;
};

/// What ILU(0) needs to know of a worker's block A(rows, their matched columns), once for a
/// pattern. The host finds the matching and the levels.
struct IluAnalysis {
  IluBlock block;
  LevelOrder forward, backward;
  /// Takes the block's unknowns back to the user's; null if they are the same.
  std::unique_ptr<Matrix> unmatch;
};

/// Collective.
IluAnalysis analyse_for_ilu(Matrix& a, bool match);

}  // namespace rondo::detail

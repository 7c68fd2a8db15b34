#pragma once

#include <memory>
#include <vector>

#include "precond/ilu/host_csr.hpp"
#include "sparse/matrix.hpp"

namespace rondo::detail {

/// What ILU(0) needs to know of a worker's block A(rows, their matched columns). It is
/// worked out on the host, once for a pattern.
struct IluAnalysis {
  HostCsr block;                  ///< Every row has its diagonal, and columns ascend.
  std::vector<Offset> sources;    ///< Where each entry lies in A's CSR; -1 for an added diagonal.
  std::vector<Offset> diagonals;  ///< Each row's, among the block's entries.

  /// Rows in an order in which each needs only earlier ones, with -1 where a warp is filled up so
  /// that none of its rows needs another.
  std::vector<Index> forward, backward;
  /// Takes the block's unknowns back to the user's; null if they are the same.
  std::unique_ptr<Matrix> unmatch;
};

/// Collective.
IluAnalysis analyse_for_ilu(Matrix& a, bool match);

}  // namespace rondo::detail

#pragma once

#include "sparse/matrix.hpp"

namespace rondo::detail {

struct Aggregates {
  /// They are numbered in the order of their roots, and lie with them.
  Partition partition;
  /// For each own row, the global number of its aggregate; -1 if it has none.
  Buffer<GlobalIndex> of_row;
};

/// Collective. Groups the nodes of a matrix, of `block_size` rows each, along strong couplings.
Aggregates aggregate(const Matrix& a, const double* l1, int block_size, double threshold,
                     bool is_finest);

}  // namespace rondo::detail

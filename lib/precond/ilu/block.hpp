#pragma once

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// The pattern of a worker's block of A, on its device. Every row has its diagonal, and columns
/// ascend.
struct IluBlock {
  Buffer<Offset> offsets;
  Buffer<Index> columns;
  Buffer<Offset> sources;    ///< Where each entry lies in A's CSR; -1 for an added diagonal.
  Buffer<Offset> diagonals;  ///< Each row's, among the block's entries.
};

/// `places` has the block's column for each of A's local ones, or -1. If it is empty, the block has
/// the own columns as they are. It waits.
IluBlock extract_block(const Matrix& a, View<const Index> places);

}  // namespace rondo::detail

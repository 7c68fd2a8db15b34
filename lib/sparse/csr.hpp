#pragma once

#include "rondo/runtime/buffer.hpp"
#include "sparse/partition.hpp"

namespace rondo::detail {

/// The global index of each local column.
struct LocalToGlobal {
  GlobalIndex first = 0;
  Index own = 0;
  const GlobalIndex* ghosts = nullptr;

  RONDO_HD GlobalIndex operator()(Index column) const {
    return column < own ? first + column : ghosts[column - own];
  }
};

/// What a kernel sees of a matrix.
template <class Value>
struct BasicCsrView {
  Index rows = 0;
  /// Columns below this are the worker's own; column `own_columns + k` is its k-th ghost.
  Index own_columns = 0;
  const Offset* offsets = nullptr;
  const Index* columns = nullptr;
  const Value* values = nullptr;
  /// The threads that share a row on a GPU: a power of two, up to a warp. It fixes the order of a
  /// row's sum, and so follows from global sizes.
  int lanes = 1;
  LocalToGlobal global;

  [[nodiscard]] RONDO_HD Offset length(Index row) const { return offsets[row + 1] - offsets[row]; }

  /// In a square matrix; -1 where none is stored.
  [[nodiscard]] RONDO_HD Offset find_diagonal(Index row) const {
    for (Offset k = offsets[row]; k < offsets[row + 1]; ++k) {
      if (columns[k] == row) return k;
    }
    return -1;
  }

  /// The entry of a vector, given in its two parts, that a column refers to.
  template <class T>
  RONDO_HD T at(Index column, const T* own, const T* ghosts) const {
    return column < own_columns ? own[column] : ghosts[column - own_columns];
  }
};
using CsrView = BasicCsrView<double>;

/// One worker's rows on its device, with local columns. Within a row the entries are in the order
/// of their global columns, so that a row is summed alike under any partition.
struct Csr {
  Buffer<Offset> offsets;
  Buffer<Index> columns;
  Buffer<double> values;
  /// The global indices, ascending, of the other workers' columns that occur.
  Buffer<GlobalIndex> ghosts;
};

inline double csr_bytes(Index rows, Offset nonzeros, std::size_t value_bytes) {
  return static_cast<double>(rows * sizeof(Offset) + nonzeros * (sizeof(Index) + value_bytes));
}

/// The first position from `first` to `last` that is not `before`. The standard library's searches
/// compile for a GPU, but nvcc drops their `std::advance` there without a word.
template <class Before>
RONDO_HD Offset partition_point(Offset first, Offset last, Before before) {
  while (first < last) {
    const Offset middle = first + (last - first) / 2;
    if (before(middle)) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  return first;
}

/// The first position in a sorted array whose element is not below `value`.
template <class T>
RONDO_HD Offset lower_bound(const T* sorted, Offset first, Offset last, T value) {
  return partition_point(first, last, [&](Offset k) { return sorted[k] < value; });
}

}  // namespace rondo::detail

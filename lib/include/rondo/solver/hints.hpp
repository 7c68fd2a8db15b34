#pragma once

// What an application knows of its unknowns: see docs/hints.md.

#include <cstdint>
#include <optional>
#include <vector>

#include "rondo/solver/rows.hpp"

namespace rondo {

/// The field of each row of a block, counted from 0.
struct Fields {
  template <detail::IndexType T>
  Fields(const T* values) : values(values), wide(sizeof(T) == 8) {}

  const void* values;
  bool wide;
};

/// Consecutive points, with the coordinates of each together. Those of all blocks, in order, are
/// the mesh's.
struct Points {
  std::int64_t count = 0;
  const double* coordinates = nullptr;
};

/// Each list is empty, or has an item for each of the rank's blocks. The arrays lie on the host or
/// on their block's GPU, and are copied.
struct Hints {
  std::vector<Fields> fields;
  std::optional<int> pressure_field;
  int dimensions = 0;  ///< Of the points: 1 to 3.
  /// One for each node, or for each row; with a gradient, for each of its columns.
  std::vector<Points> points;
  /// Of edge elements: the block's rows of the matrix that takes nodes to edges.
  std::vector<Rows> gradient;
  /// A stand-in for the pressure's Schur complement, with the matrix's rows and columns; or only
  /// its diagonal. It is 0 outside the pressure.
  std::vector<Rows> schur;
  std::vector<const double*> schur_diagonal;
};

}  // namespace rondo

#pragma once

#include <cfloat>
#include <cmath>

#include "precond/gauss_jordan.hpp"

namespace rondo::detail {

/// A pivot below this share of its row's and its column's largest entries counts as zero.
inline constexpr double kTinyPivot = 1e-8;

/// What the pivots must be like.
struct PivotRules {
  bool symmetric = false;  ///< No rows are exchanged within a block.
  int sign = 0;            ///< That all must have; 0 for any.
  bool definite = false;   ///< The matrix may be.

  /// Inverts a block of `n` rows, whose rows and columns have these sizes in the matrix. A pivot
  /// that vanishes becomes its row's size. Returns the logarithm of the determinant's magnitude, or
  /// minus infinity if one vanished.
  template <class RowSize, class ColumnSize>
  RONDO_HD double invert(double* block, int n, RowSize row_size, ColumnSize column_size) const {
    double least_row = DBL_MAX;
    for (int r = 0; r < n; ++r) least_row = std::fmin(least_row, row_size(r));
    double volume = 0;
    const auto pivot_for = [&](int k, double pivot) {
      const double size = std::fabs(pivot);
      const bool vanishes = !(size > DBL_MIN && size <= DBL_MAX) ||
                            size < kTinyPivot * std::fmin(least_row, column_size(k));
      volume += vanishes ? -HUGE_VAL : std::log(size);
      const double stand_in = row_size(k) > DBL_MIN ? row_size(k) : 1;
      return std::copysign(vanishes ? stand_in : size, sign != 0 ? double(sign) : pivot);
    };
    gauss_jordan([&](int r, int c) -> double& { return block[r * n + c]; }, n, !symmetric,
                 pivot_for);
    return volume;
  }
};

}  // namespace rondo::detail

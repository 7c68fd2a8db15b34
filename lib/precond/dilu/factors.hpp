#pragma once

#include "precond/dilu/ordering.hpp"

namespace rondo::detail {

/// What the pivots must be like.
struct PivotRules {
  bool symmetric = false;  ///< No rows are exchanged within a block.
  int sign = 0;            ///< That all must have; 0 for any.
  bool definite = false;   ///< The matrix may be, so a pivot of the other sign is a breakdown.
};

/// Blocks are stored row after row.
struct DiluFactors {
  Buffer<double> inverse_pivots;  ///< E^-1, by places.
  Buffer<float> triangles;        ///< E^-1 L and E^-1 U, for the ordering's columns.
};

/// Fills the factors, which have their sizes. It neither waits nor communicates.
void factorize_dilu(const Matrix& a, const ColourOrdering& ordering, PivotRules rules,
                    DiluFactors& factors);

}  // namespace rondo::detail

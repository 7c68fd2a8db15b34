#pragma once

#include "precond/dilu/ordering.hpp"
#include "precond/dilu/pivots.hpp"

namespace rondo::detail {

/// Blocks are stored row after row.
struct DiluFactors {
  Buffer<double> inverse_pivots;  ///< E^-1, by places.
  Buffer<float> triangles;        ///< E^-1 L and E^-1 U, for the ordering's columns.
};

/// What the diagonal must gain for the couplings that the ordering drops, if a sweep is to converge
/// (Baker, Falgout, Kolev and Yang, 2011); empty if it drops none.
Buffer<double> shifts_for_dropped(const Matrix& a, const ColourOrdering& ordering);

/// Fills the factors, which have their sizes. `shifts`, unless null, are added to the diagonal. It
/// neither waits nor communicates.
void factorize_dilu(const Matrix& a, const ColourOrdering& ordering, PivotRules rules,
                    const double* shifts, DiluFactors& factors);

}  // namespace rondo::detail

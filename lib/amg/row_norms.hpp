#pragma once

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// An energy this far below its gross size is what rounding leaves of zero. Weights in single
/// precision put about 1e-15 there.
inline constexpr double kNoise = 1e-13;

/// Two numbers for each row of a level.
struct RowNorms {
  /// D: the row's 1-norm, with the sign of its diagonal entry (Baker, Falgout, Kolev and Yang,
  /// 2011). No eigenvalue of D^-1 A exceeds 1 in size, so nothing needs to estimate one. It is 0
  /// for a row that is only noise.
  Buffer<double> l1;
  /// The size that the row would have if nothing had cancelled on the way from the finest level.
  /// Empty there.
  Buffer<double> inherited;

  /// Its sign means nothing.
  [[nodiscard]] const double* gross() const { return (inherited.empty() ? l1 : inherited).data(); }
};

RowNorms finest_norms(const Matrix& a);

/// Collective. For the rows of `r`, which restricts from a level with the `finer` norms.
Buffer<double> inherited_sizes(const FloatMatrix& r, const RowNorms& finer);
RowNorms coarse_norms(const Matrix& matrix, Buffer<double> inherited);

}  // namespace rondo::detail

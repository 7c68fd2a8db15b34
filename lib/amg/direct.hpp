#pragma once

#include "amg/row_norms.hpp"

namespace rondo::detail {

/// A level of at most so many rows is the last, and is solved directly.
inline constexpr GlobalIndex kMostDirectRows = 128;

/// The inverse of a small matrix, distributed as its rows are. If the matrix is singular, the
/// inverse gives one solution of each consistent system.
class Inverse {
 public:
  /// Collective.
  explicit Inverse(const Pattern& a);

  /// Collective. Inverts `scale` times the matrix.
  void compute(const Matrix& a, const RowNorms& norms, double scale);

  [[nodiscard]] const Matrix& matrix() const { return matrix_; }

 private:
  Matrix matrix_;
};

}  // namespace rondo::detail

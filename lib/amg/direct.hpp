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
  void compute(Operand<double> a, const RowNorms& norms, double scale);

  [[nodiscard]] Operand<double> operand() const { return {pattern_, values_.data()}; }

 private:
  Pattern pattern_;
  Buffer<double> values_;
};

}  // namespace rondo::detail

#pragma once

#include <petscmat.h>

#include "bindings/petsc/mat_rows.hpp"

namespace rondo::petsc {

/// Tells by one product with a random vector whether a Mat has changed (Freivalds' test). Its
/// object state does not: that misses the blocks of a nest, and arrays that the program owns.
/// Calls are collective.
class MatProbe {
 public:
  /// `rows` are those that `a` has now.
  MatProbe(Mat a, const MatRows& rows);

  /// Whether `a` gives the same product, up to each row's rounding.
  [[nodiscard]] bool matches(Mat a) const;

 private:
  Owned<Vec> v_, av_, inverse_rounding_, difference_;
};

/// Whether `b` is not 0 in a row of A, or of its transpose, that has only zeros. Collective.
bool loads_empty_row(Mat a, Vec b, bool transposed);

}  // namespace rondo::petsc

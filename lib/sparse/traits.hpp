#pragma once

#include <cfloat>
#include <cmath>

#include "comm/sum_workspace.hpp"
#include "sparse/matrix.hpp"

namespace rondo::detail {

/// What a square matrix is like, as far as two passes tell. It is the same on every worker.
struct MatrixTraits {
  GlobalIndex rows = 0;
  Offset nonzeros = 0;
  /// Rows with no nonzero entry. The rest describes the others, and counts these as rows of the
  /// identity times `inactive_diagonal`.
  GlobalIndex inactive_rows = 0;
  /// To rounding, after its rows and columns are scaled alike.
  bool symmetric = false;
  /// To single precision, and but for the columns of rows that hold only their diagonal.
  bool nearly_symmetric = false;
  GlobalIndex positive_diagonals = 0;
  GlobalIndex negative_diagonals = 0;
  /// They have an entry beside the diagonal.
  GlobalIndex coupled_rows = 0;
  int coupled_sign = 0;  ///< Of their diagonals, if they have but one.
  /// Below 1e-8 of the largest entry of their row; zeros too.
  GlobalIndex tiny_diagonals = 0;
  /// They nearly sum to zero.
  GlobalIndex balanced_rows = 0;
  /// Those of them that are as a Laplacian's: the diagonal is a third of their 1-norm, or more.
  GlobalIndex diffusive_rows = 0;
  /// Their other entries clearly outweigh the diagonal.
  GlobalIndex outweighed_diagonals = 0;
  /// In some row, it is below an eighth of the 1-norm.
  bool has_feeble_diagonal = false;
  /// The most by which an entry exceeds the largest in its column's row. It is 1 for a symmetric
  /// matrix, and large where rows have been scaled.
  double heaviness = 1;
  /// To rounding, so that constants are a null space.
  bool rows_sum_to_zero = false;
  /// The least and the greatest of the rows' largest magnitudes.
  double least_row = 0;
  double greatest_row = 0;
  /// Of the coupled rows. A row's leak is |sum / diagonal|, or 1 where that is less.
  double mean_leak = 0, least_leak = 0;
  Offset longest_row = 0;
  /// A row's 1-norm is not finite. The rest means nothing if that is for a NaN or an infinity.
  bool has_overflow = false;

  [[nodiscard]] double inactive_diagonal() const {
    return negative_diagonals > positive_diagonals ? -greatest_row : greatest_row;
  }
  /// As a definite matrix's must.
  [[nodiscard]] bool diagonal_has_one_sign() const {
    return positive_diagonals == rows || negative_diagonals == rows;
  }
  [[nodiscard]] bool is_balanced() const { return 2 * balanced_rows > coupled_rows; }
  [[nodiscard]] bool is_diffusive() const { return 2 * diffusive_rows >= rows - inactive_rows; }
  [[nodiscard]] bool has_heavy_row() const { return heaviness > 2; }
  [[nodiscard]] bool may_be_definite() const { return symmetric && diagonal_has_one_sign(); }
  [[nodiscard]] bool has_weak_diagonal() const { return tiny_diagonals > 0 && !may_be_definite(); }
};

/// Collective. Fills `row_weights` with one over each row's largest magnitude; 0 for a row of
/// zeros.
MatrixTraits traits_of(Matrix& a, SumWorkspace& sums, View<double> row_weights);

RONDO_HD inline double weight_of(double size) {
  return size == 0 ? 0 : std::fmin(1 / size, DBL_MAX);
}

/// The entry on the diagonal of a square matrix; 0 where none is stored.
RONDO_HD inline double diagonal_of(const CsrView& a, Index row) {
  const Offset k = a.find_diagonal(row);
  return k < 0 ? 0 : a.values[k];
}

}  // namespace rondo::detail

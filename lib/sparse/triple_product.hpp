#pragma once

// C = RAP for distributed matrices, a row at a time and with no intermediate matrix.
//
// Sums are in 64-bit fixed point, on scales that follow from the row alone. So they do not depend
// on the order of their terms: a block of threads can share a row, and C has the same bits under
// any partition. Each term loses at most 2^-61 of its row's 1-norm in |R||A|, times the largest
// entry in the rows of P that it reaches: the accuracy is relative to a row, at any magnitude.

#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "sparse/deep_halo.hpp"

namespace rondo::detail {

/// With more, a row and a column of C might not fit one 64-bit key.
inline constexpr GlobalIndex kMostSortedRows = GlobalIndex{1} << 32;

/// Rows of C that are formed in hash tables of one size.
struct RowBatch {
  Offset slots = 0;
  /// Empty in the first batch, which tries every row. The next has those that did not fit.
  Buffer<Index> rows;
};

/// What a caller may know of the factors. Without it, the product measures A and P.
struct ProductBounds {
  /// On the device: for each own row of A, a number whose magnitude bounds its 1-norm.
  const double* row_norms = nullptr;
  double largest_of_p = 0;  ///< A bound on the magnitudes; 0 if nothing is known.
};

/// C, and what it takes to compute its values again.
template <class Value>
struct TripleProduct {
  Offset most_nonzeros = std::numeric_limits<Offset>::max();  ///< Over all workers.
  bool covers_a = false;                                      ///< For its `DeepHalo`.
  /// Of A's nonzeros. The rows of C beyond that are formed twice.
  double expected_share = 0.625;
  /// P has at most one entry a row, and some rows of C may be very long: see sorted_product.hpp.
  bool by_sorting = false;
  Buffer<Offset> term_starts;
  Offset terms = 0;
  std::optional<Matrix> c;
  std::vector<RowBatch> batches;
  std::unique_ptr<DeepHalo> halo;  ///< Null on a team of one.
  Buffer<Value> p_values;          ///< Of that halo's rows.

  /// Collective. Forms `c`; false if that would have too many nonzeros. Once there is one, the
  /// factors must keep their patterns, only its values are written, and the host does not wait.
  bool compute(const BasicMatrix<Value>& r, const Matrix& a, const BasicMatrix<Value>& p,
               ProductBounds bounds = {});
};

}  // namespace rondo::detail

#pragma once

// C = RAP for distributed matrices, a row at a time and with no intermediate matrix.
//
// Sums are in 64-bit fixed point, on a scale that follows from the row of R alone. So they do not
// depend on the order of their terms: a block of threads can share a row, and C has the same bits
// under any partition.

#include <limits>
#include <optional>
#include <vector>

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// No entry of P may be larger in magnitude.
inline constexpr float kLargestWeight = 16;

/// Rows of C that are formed in hash tables of one size.
struct RowBatch {
  Offset slots = 0;
  /// Empty in the first batch, which tries every row. The next has those that did not fit.
  Buffer<Index> rows;
};

/// The batches that a product needed, and the next with these patterns will.
using ProductPlan = std::vector<RowBatch>;

/// Collective. Returns nothing if C would have more than `most_nonzeros` over all workers.
/// `row_norms` has on the device, for each own row of A, a number whose magnitude bounds its
/// 1-norm.
std::optional<Matrix> triple_product(const FloatMatrix& r, const Matrix& a, const FloatMatrix& p,
                                     const double* row_norms, ProductPlan& plan,
                                     Offset most_nonzeros = std::numeric_limits<Offset>::max());

/// Collective. New values for a matrix with the pattern that `triple_product` gave.
void triple_product_values(const FloatMatrix& r, const Matrix& a, const FloatMatrix& p,
                           const double* row_norms, const ProductPlan& plan, Matrix& c);

}  // namespace rondo::detail

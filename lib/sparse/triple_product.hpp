#pragma once

// C = RAP for distributed matrices, a row at a time and with no intermediate matrix.
//
// Sums are in 64-bit fixed point, on a scale that follows from the row of R alone. So they do not
// depend on the order of their terms: a block of threads can share a row, and C has the same bits
// under any partition.

#include <limits>
#include <optional>
#include <vector>

#include "sparse/pattern.hpp"

namespace rondo::detail {

/// No entry of P may be larger in magnitude.
inline constexpr float kLargestWeight = 16;

struct Factors {
  Operand<float> r;
  Operand<double> a;
  Operand<float> p;
  /// On the device: for each own row of A, a number whose magnitude bounds its 1-norm.
  const double* row_norms;
};

/// Rows of C that are formed in hash tables of one size.
struct RowBatch {
  Offset slots = 0;
  /// Empty in the first batch, which tries every row. The next has those that did not fit.
  Buffer<Index> rows;
};

struct TripleProduct {
  Pattern pattern;
  Buffer<double> values;
  std::vector<RowBatch> batches;
};

/// Collective. Returns nothing if C would have more than `most_nonzeros` over all workers.
std::optional<TripleProduct> triple_product(
    const Factors& factors, Offset most_nonzeros = std::numeric_limits<Offset>::max());

/// Collective. Replaces the values of `c`, for factors that have kept their patterns.
void multiply_again(const Factors& factors, TripleProduct& c);

}  // namespace rondo::detail

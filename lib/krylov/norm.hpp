#pragma once

#include <cmath>

#include "comm/sum.hpp"

namespace rondo::detail {

/// The terms of a 2-norm that neither overflows nor underflows (Blue, 1978): large, middling and
/// small squares are summed apart.
RONDO_HD inline Sums<3> norm_terms(double value) {
  const double size = std::fabs(value);
  const double large = size > 0x1p400 ? size * 0x1p-600 : 0;
  const double small = size < 0x1p-400 ? size * 0x1p600 : 0;
  return {{large * large, large == 0 && small == 0 ? size * size : 0, small * small}};
}

/// From the three sums that start at `at`.
template <int N>
RONDO_HD double norm_of(const Sums<N>& terms, int at = 0) {
  return std::hypot(std::hypot(std::sqrt(terms[at]) * 0x1p600, std::sqrt(terms[at + 1])),
                    std::sqrt(terms[at + 2]) * 0x1p-600);
}

}  // namespace rondo::detail

#pragma once

#include <cmath>
#include <cstdint>

#include "op/registry.hpp"

namespace rondo::detail {

/// Inverts the block `a(i, k)` of `n` rows in place, with partial pivoting if it `exchanges_rows`.
/// Step k divides by `pivot_for(k, the pivot that it found)`.
template <class Entry, class PivotFor>
RONDO_HD void gauss_jordan(Entry a, int n, bool exchanges_rows, PivotFor pivot_for) {
  const auto exchange = [](double& one, double& other) {
    const double kept = one;
    one = other;
    other = kept;
  };
  std::uint8_t pivots[kLargestBlock];
  for (int k = 0; k < n; ++k) {
    int pivot = k;
    for (int i = k + 1; exchanges_rows && i < n; ++i)
      pivot = std::fabs(a(i, k)) > std::fabs(a(pivot, k)) ? i : pivot;
    pivots[k] = static_cast<std::uint8_t>(pivot);
    for (int c = 0; pivot != k && c < n; ++c) exchange(a(k, c), a(pivot, c));
    const double inverse = 1 / pivot_for(k, a(k, k));
    a(k, k) = 1;
    for (int c = 0; c < n; ++c) a(k, c) *= inverse;
    for (int i = 0; i < n; ++i) {
      if (i == k) continue;
      const double factor = a(i, k);
      a(i, k) = 0;
      for (int c = 0; c < n; ++c) a(i, c) -= factor * a(k, c);
    }
  }
  for (int k = n - 1; k >= 0; --k) {
    for (int i = 0; pivots[k] != k && i < n; ++i) exchange(a(i, k), a(i, pivots[k]));
  }
}

}  // namespace rondo::detail

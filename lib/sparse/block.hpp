#pragma once

// A block holds several vectors interleaved: a row's `width` values lie side by side, so that one
// load by a column index serves all of them. The ghosts' rows follow the worker's own.

#include "rondo/runtime/view.hpp"
#include "runtime/unroll.hpp"
#include "sparse/partition.hpp"

namespace rondo::detail {

inline constexpr int kMostColumns = 8;
/// A block is as wide as this, or as `kMostColumns`.
inline constexpr int kLeastWidth = 4;

inline int width_for(int columns) { return columns <= kLeastWidth ? kLeastWidth : kMostColumns; }

/// Vectors that lie apart, each behind a gate of its own.
template <class T>
struct Columns {
  int count = 0;
  T* vectors[kMostColumns] = {};
  const int* conditions[kMostColumns] = {};  ///< As in `only_if`, or null.

  /// On the device. Null for a column that is absent, or whose gate is closed.
  [[nodiscard]] RONDO_HD T* if_open(int column) const {
#ifdef __CUDA_ARCH__
    T* vector = nullptr;
    const int* condition = nullptr;
    // An index that varied would put the arrays in local memory.
    RONDO_UNROLL
    for (int k = 0; k < kMostColumns; ++k) {
      if (k == column) vector = vectors[k], condition = conditions[k];
    }
#else
    T* const vector = vectors[column];
    const int* const condition = conditions[column];
#endif
    return condition == nullptr || *condition != 0 ? vector : nullptr;
  }

  /// Behind the same gates: vectors that lie `stride` after each other.
  template <class U>
  [[nodiscard]] Columns<U> moved_to(U* first, Offset stride) const {
    Columns<U> moved{count};
    for (int k = 0; k < count; ++k) {
      moved.vectors[k] = first + k * stride;
      moved.conditions[k] = conditions[k];
    }
    return moved;
  }
};

/// Consecutive values of a block's row, which a thread loads at once.
template <class T, int N>
struct alignas(16) Run {
  T at[N];
};

/// What becomes of a block s, as a rule a product: y = base + w d (b - s). By default y = s. Any
/// pointer may be null.
template <class Real>
struct BlockUpdate {
  const Real* base = nullptr;
  const Real* b = nullptr;
  const Real* d = nullptr;  ///< One for each row.
  double w = -1;
  Real* y = nullptr;
  Real* s = nullptr;  ///< Gets s itself.
  /// They get `scale` times y.
  Columns<double> columns;
  double scale = 1;

  template <int N>
  struct Fetched {
    Run<Real, N> base, b;
    Real d;
  };

  /// For N values of a row, from its column `first` on.
  template <int N>
  [[nodiscard]] RONDO_HD Fetched<N> fetch(Index row, int width, int first) const {
    using Values = Run<Real, N>;
    const Offset at = Offset{row} * width + first;
    return {base != nullptr ? *reinterpret_cast<const Values*>(base + at) : Values{},
            b != nullptr ? *reinterpret_cast<const Values*>(b + at) : Values{},
            d != nullptr ? d[row] : 1};
  }

  template <class Sum, int N>
  RONDO_HD void operator()(Index row, int width, int first, const Run<Sum, N>& sums,
                           const Fetched<N>& with) const {
    Run<Real, N> rounded;
    Run<Real, N> result;
    RONDO_UNROLL
    for (int k = 0; k < N; ++k) {
      rounded.at[k] = static_cast<Real>(sums.at[k]);
      result.at[k] = static_cast<Real>(with.base.at[k] +
                                       static_cast<Sum>(w) * with.d * (with.b.at[k] - sums.at[k]));
    }
    const Offset at = Offset{row} * width + first;
    if (s != nullptr) *reinterpret_cast<Run<Real, N>*>(s + at) = rounded;
    if (y != nullptr) *reinterpret_cast<Run<Real, N>*>(y + at) = result;
    if (columns.count == 0) return;
    RONDO_UNROLL
    for (int k = 0; k < N; ++k) {
      if (double* const column = columns.if_open(first + k)) column[row] = scale * result.at[k];
    }
  }
};

}  // namespace rondo::detail

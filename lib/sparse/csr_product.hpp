#pragma once

// Products by a pattern and its values as they lie, for matrices that would not repay a layout of
// their own. Include this from kernel files only.

#include <type_traits>

#include "sparse/pattern.hpp"
#include "sparse/row_use.hpp"

#ifdef __CUDACC__
#include "runtime/early_start.cuh"
#endif

namespace rondo::detail {

template <class Value, class X>
struct CsrProduct {
  using Sum = std::common_type_t<Value, X>;
  PatternView a;
  const Value* values;
  const X* x;
  const X* ghosts;

  [[nodiscard]] RONDO_HD const X* factor(Index column) const {
    return column < a.own_columns ? x + column : ghosts + (column - a.own_columns);
  }

  /// The oracle of `csr_kernel`.
  [[nodiscard]] Sum row(Index i) const {
    Sum sum = 0;
    for (Offset k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      sum += static_cast<Sum>(values[k]) * *factor(a.columns[k]);
    }
    return sum;
  }
};

#ifdef __CUDACC__
/// A lane's share of a row: every `a.lanes`-th entry, a batch at a time.
template <class Value, class X>
struct RowShare {
  using Product = CsrProduct<Value, X>;
  using Sum = typename Product::Sum;
  Index columns[kInFlight];
  Value entries[kInFlight];
  int count;

  /// `left` entries of the row are at `first` and beyond.
  __device__ void load(const Product& product, Offset first, int left, int shift) {
    const Index* const column = settled(product.a.columns + first);
    const Value* const value = settled(product.values + first);
    const auto lanes = static_cast<unsigned>(product.a.lanes);
    count = (left + product.a.lanes - 1) >> shift;
#pragma unroll
    for (int u = 0; u < kInFlight; ++u) {
      columns[u] = u < count ? __ldg(column + u * lanes) : 0;
      entries[u] = u < count ? __ldg(value + u * lanes) : Value{0};
    }
  }

  __device__ void add_to(const Product& product, Sum& sum) const {
    X factors[kInFlight];
    if (product.ghosts == nullptr) {
#pragma unroll
      for (int u = 0; u < kInFlight; ++u) {
        factors[u] = u < count ? product.x[columns[u]] : X{0};
      }
    } else {
#pragma unroll
      for (int u = 0; u < kInFlight; ++u) {
        factors[u] = u < count ? *product.factor(columns[u]) : X{0};
      }
    }
#pragma unroll
    for (int u = 0; u < kInFlight; ++u) sum = fma(Sum{entries[u]}, Sum{factors[u]}, sum);
  }
};

/// `a.lanes` threads share a row, and one wave of them strides over the rows. A row's bounds are
/// loaded a turn ahead.
template <class Value, class X, class Use>
__global__ void __launch_bounds__(kBlock, sizeof(Value) + sizeof(X) > 8 ? 4 : 5)
    csr_kernel(Gate gate, CsrProduct<Value, X> product, Use use) {
  const PatternView& a = product.a;
  const int shift = __ffs(a.lanes) - 1;
  const int lane = threadIdx.x & (a.lanes - 1);
  const unsigned stride = gridDim.x * kBlock >> shift;
  const auto rows = static_cast<unsigned>(a.rows);
  const auto bound = [&](unsigned k) { return __ldg(a.offsets + min(k, rows)); };

  unsigned row = (blockIdx.x * kBlock + threadIdx.x) >> shift;
  Offset next_first = bound(row);
  Offset next_end = bound(row + 1);
  for (bool waits = true; __any_sync(0xFFFFFFFF, row < rows); row += stride, waits = false) {
    Offset first = next_first + lane;
    int left = static_cast<int>(next_end - first);
    RowShare<Value, X> share;
    share.load(product, first, left, shift);
    next_first = bound(row + stride);
    next_end = bound(row + stride + 1);
    if (waits) {
      await_predecessor();
      admit_successor();
    }
    const bool open = !waits || gate.open();

    const auto fetched = fetch_for(use, min(row, rows - 1));
    typename CsrProduct<Value, X>::Sum sum = 0;
    share.add_to(product, sum);
    if (!open) return;
    while ((left -= kInFlight << shift) > 0) {
      share.load(product, first += kInFlight << shift, left, shift);
      share.add_to(product, sum);
    }
    for (int step = a.lanes / 2; step > 0; step /= 2) sum += __shfl_xor_sync(0xFFFFFFFF, sum, step);
    if (row < rows && lane == 0) use_row(use, row, sum, fetched);
  }
}
#endif

/// Collective and capturable. Calls `use(i, (Ax)_i)`, with the halo of the pattern's ghosts. The
/// order of a row's sum depends on its length and the pattern's `lanes` alone.
template <class Value, class X, class Use>
void product(Operand<Value> a, Halo& halo, const X* x, Use use) {
  Queue& queue = a.pattern.queue();
  const CsrProduct<Value, X> product{a.pattern.view(), a.values, x, halo.ghosts<X>()};
  halo.exchange(x);
  if (product.a.rows == 0) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    constexpr auto kernel = csr_kernel<Value, X, Use>;
    return launch_pointer(queue,
                          one_wave<kernel>(queue, std::int64_t{product.a.rows} * product.a.lanes),
                          Gated::early, kernel, gate_of(queue), product, use);
  }
#endif
  submit_gated(queue, gate_of(queue), [product, use] {
    for (Index i = 0; i < product.a.rows; ++i) use_row(use, i, product.row(i), fetch_for(use, i));
  });
}

}  // namespace rondo::detail

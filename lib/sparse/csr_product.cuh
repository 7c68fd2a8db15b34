#pragma once

// The product by a matrix that is not sliced. Its oracle is `row_product` in product.hpp.

#include <type_traits>

#include "runtime/early_start.cuh"
#include "sparse/csr.hpp"
#include "sparse/long_rows.cuh"
#include "sparse/row_use.hpp"

namespace rondo::detail {

/// A lane's share of a row: every `a.lanes`-th entry, a batch at a time.
template <class Value, class X>
struct RowShare {
  using Sum = std::common_type_t<Value, X>;
  Index columns[kInFlight];
  Value entries[kInFlight];
  int count;

  /// `left` entries of the row are at `first` and beyond.
  __device__ void load(const BasicCsrView<Value>& a, Offset first, int left, int shift) {
    const Index* const column = opaque(a.columns + first);
    const Value* const value = opaque(a.values + first);
    const auto lanes = static_cast<unsigned>(a.lanes);
    count = (left + a.lanes - 1) >> shift;
#pragma unroll
    for (int u = 0; u < kInFlight; ++u) {
      columns[u] = u < count ? __ldg(column + u * lanes) : 0;
      entries[u] = u < count ? __ldg(value + u * lanes) : Value{0};
    }
  }

  __device__ void add_to(Sum& sum, Index own_columns, const X* x, const X* ghosts) const {
    X factors[kInFlight];
    if (ghosts == nullptr) {
#pragma unroll
      for (int u = 0; u < kInFlight; ++u) {
        factors[u] = u < count ? x[columns[u]] : X{0};
      }
    } else {
#pragma unroll
      for (int u = 0; u < kInFlight; ++u) {
        const Index j = columns[u];
        factors[u] = u < count ? *(j < own_columns ? x + j : ghosts + (j - own_columns)) : X{0};
      }
    }
#pragma unroll
    for (int u = 0; u < kInFlight; ++u) sum = fma(Sum{entries[u]}, Sum{factors[u]}, sum);
  }
};

/// From a whole block.
template <class Value, class X>
__device__ std::common_type_t<Value, X> long_row_product(const BasicCsrView<Value>& a, Index row,
                                                         const X* x, const X* ghosts) {
  using Sum = std::common_type_t<Value, X>;
  Sum sum = 0;
  const Offset end = a.offsets[row + 1];
#pragma unroll kInFlight
  for (Offset k = a.offsets[row] + threadIdx.x; k < end; k += kBlock) {
    const Index j = __ldg(a.columns + k);
    const X factor = *(j < a.own_columns ? x + j : ghosts + (j - a.own_columns));
    sum = fma(Sum{__ldg(a.values + k)}, Sum{factor}, sum);
  }
  return across_block(sum, Plus{});
}

/// `a.lanes` threads share a row, and one wave of them strides over the rows. A row's bounds are
/// loaded a turn ahead.
template <class Value, class X, class Use>
__global__ void __launch_bounds__(kBlock, sizeof(Value) + sizeof(X) > 8 ? 4 : 5)
    csr_kernel(Gate gate, BasicCsrView<Value> a, const X* x, const X* ghosts, Use use) {
  const int shift = __ffs(a.lanes) - 1;
  const int lane = threadIdx.x & (a.lanes - 1);
  const unsigned stride = gridDim.x * kBlock >> shift;
  const auto rows = static_cast<unsigned>(a.rows);
  const auto bound = [&](unsigned k) { return __ldg(a.offsets + min(k, rows)); };

  unsigned row = (blockIdx.x * kBlock + threadIdx.x) >> shift;
  Offset next_first = bound(row);
  Offset next_end = bound(row + 1);
  bool met_long_row = false;
  for (bool waits = true; __any_sync(0xFFFFFFFF, row < rows); row += stride, waits = false) {
    Offset first = next_first + lane;
    const bool is_long = is_long_for(a.lanes, next_end - next_first);
    met_long_row |= is_long;
    int left = is_long ? 0 : static_cast<int>(next_end - first);
    RowShare<Value, X> share;
    share.load(a, first, left, shift);
    next_first = bound(row + stride);
    next_end = bound(row + stride + 1);
    if (waits) {
      await_predecessor();
      admit_successor();
    }
    const bool open = !waits || gate.open();

    const auto fetched = fetch_for(use, min(row, rows - 1));
    std::common_type_t<Value, X> sum = 0;
    share.add_to(sum, a.own_columns, x, ghosts);
    if (!open) return;
    while ((left -= kInFlight << shift) > 0) {
      share.load(a, first += kInFlight << shift, left, shift);
      share.add_to(sum, a.own_columns, x, ghosts);
    }
    for (int step = a.lanes / 2; step > 0; step /= 2) sum += __shfl_xor_sync(0xFFFFFFFF, sum, step);
    if (row < rows && lane == 0 && !is_long) use_row(use, row, sum, fetched);
  }
  if (__syncthreads_or(met_long_row) == 0) return;
  for (unsigned base = blockIdx.x * kBlock >> shift; base < rows; base += stride) {
    row = base + (threadIdx.x >> shift);
    const bool asks = lane == 0 && is_long_for(a.lanes, bound(row + 1) - bound(row));
    for_each_asking(asks, [&](unsigned thread) {
      const auto sum = long_row_product(a, base + (thread >> shift), x, ghosts);
      if (thread == threadIdx.x) use_row(use, row, sum, fetch_for(use, row));
    });
  }
}

}  // namespace rondo::detail

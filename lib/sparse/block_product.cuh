#pragma once

// The tuned products of a block. Their oracle is `multiply_block_on_host`.
//
// A thread takes N columns of a row, and the threads of a row are neighbours. So they load the
// matrix's entry together, and one whole sector or two of the block.

#include "runtime/early_start.cuh"
#include "sparse/block.hpp"
#include "sparse/long_rows.cuh"
#include "sparse/sliced_product.cuh"

namespace rondo::detail {

/// A thread's columns of a block.
template <class X, int N>
struct RunsOf {
  const X* first;
  unsigned width;

  __device__ Run<X, N> operator[](Index row) const {
    return *reinterpret_cast<const Run<X, N>*>(first +
                                               std::size_t{static_cast<unsigned>(row)} * width);
  }
};

/// Adds so many `steps` of entries to the `sums`, `kBatch` at a time. `next(step, entry, column)`
/// tells whether this thread has one in a step, and loads it if so.
template <int kBatch, class Value, class Sum, class X, int N, class Next>
__device__ void add_entries(Run<Sum, N>& sums, int steps, RunsOf<X, N> x, Next next) {
#pragma unroll 1
  for (int first = 0; first < steps; first += kBatch) {
    Value entries[kBatch] = {};
    Index columns[kBatch] = {};
    bool mine[kBatch];
    Run<X, N> factors[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) mine[k] = next(first + k, entries[k], columns[k]);
#pragma unroll
    for (int k = 0; k < kBatch; ++k) factors[k] = mine[k] ? x[columns[k]] : Run<X, N>{};
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
#pragma unroll
      for (int c = 0; c < N; ++c)
        sums.at[c] = fma(Sum{entries[k]}, Sum{factors[k].at[c]}, sums.at[c]);
    }
  }
}

/// For the row at `place` in a slice. `lengths` is that of the row at this thread's lane.
template <int kBatch, class Column, class X, int N>
__device__ void add_jagged(Run<X, N>& sums, const SlicesView<X>& a, const Slice& slice, int lengths,
                           int place, RunsOf<X, N> x) {
  const X* const values = opaque(slice.values_in(a.values));
  const auto* const columns = opaque(reinterpret_cast<const Column*>(slice.indices_in(a.indices)));
  const int length = __shfl_sync(kWholeWarp, lengths, place);
  const unsigned before_me = (1U << place) - 1;
  unsigned position = 0;
  add_entries<kBatch, X>(sums, slice.width(), x, [&](int k, X& entry, Index& column) {
    const unsigned mask = __ballot_sync(kWholeWarp, k < lengths);
    const unsigned here = position + __popc(mask & before_me);
    position += __popc(mask);
    if (k < length) column = __ldg(columns + here), entry = __ldg(values + here);
    if (sizeof(Column) < sizeof(Index)) column += slice.first_row + place;
    return k < length;
  });
}

/// Asks for a slice's bytes at once, so that only the first of its batches waits for the memory.
__device__ inline void prefetch(const void* first, unsigned bytes, unsigned thread,
                                unsigned threads) {
  constexpr unsigned kLine = 128;
  for (unsigned at = thread * kLine; at < bytes; at += threads * kLine)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const char*>(first) + at));
}

/// A row has 2^`shift` threads, and so a slice as many warps.
template <class X, int N>
__global__ void __launch_bounds__(kBlock, sizeof(X) == sizeof(float) ? 4 : 3)
    sliced_block_kernel(Gate gate, SlicesView<X> a, View<const Slice> slices, int shift, const X* x,
                        BlockUpdate<X> update) {
  constexpr int kBatch = 4;
  const int lane = threadIdx.x % kSliceRows;
  // The shuffle tells the compiler that a warp never parts.
  const unsigned warp =
      __shfl_sync(kWholeWarp, blockIdx.x * (kBlock / kSliceRows) + threadIdx.x / kSliceRows, 0);
  if (warp >> shift >= slices.size()) return;
  const Slice slice = slices[warp >> shift];
  const auto head = SliceHead<X>::template load<true>(a, slice, lane);
  const int thread = warp % (1U << shift) * kSliceRows + lane;
  const int lengths = head.band.x == kLongMark ? 0 : head.band.x;
  if (!slice.is(Slice::kBanded)) {
    const unsigned entries = across_lanes(lengths, Plus{});
    prefetch(slice.values_in(a.values), entries * sizeof(X), thread, kSliceRows << shift);
    prefetch(slice.indices_in(a.indices), entries * (slice.is(Slice::kNarrow) ? 2 : 4), thread,
             kSliceRows << shift);
  }
  await_predecessor();
  admit_successor();
  if (!gate.open()) return;

  const int width = N << shift;
  const int place = thread >> shift;
  const int first = thread % (1U << shift) * N;
  const Index row = slice.first_row + place;
  const RunsOf<X, N> runs{opaque(x + first), static_cast<unsigned>(width)};
  const auto fetched = update.template fetch<N>(min(row, a.rows - 1), width, first);
  Run<X, N> sums{};
  if (slice.is(Slice::kBanded)) {
    const X* const values = opaque(slice.values_in(a.values) + place);
    add_entries<kBatch, X>(sums, slice.width(), runs, [&](int k, X& entry, Index& column) {
      const bool mine = (__shfl_sync(kWholeWarp, head.band.y, k) >> place & 1) != 0;
      column = row + __shfl_sync(kWholeWarp, head.band.x, k);
      if (slice.is(Slice::kUniform)) {
        entry = __shfl_sync(kWholeWarp, head.value, k);
      } else if (mine) {
        entry = __ldg(values + k * kSliceRows);
      }
      return mine;
    });
  } else {
    slice.is(Slice::kNarrow)
        ? add_jagged<kBatch, std::int16_t>(sums, a, slice, lengths, place, runs)
        : add_jagged<kBatch, Index>(sums, a, slice, lengths, place, runs);
    if (__shfl_sync(kWholeWarp, head.band.x, place) == kLongMark) {
#pragma unroll 1
      for (Offset s = a.first_segments[row]; s < a.first_segments[row + 1]; ++s) {
#pragma unroll
        for (int c = 0; c < N; ++c)
          sums.at[c] += static_cast<X>(a.segment_sums[s * width + first + c]);
      }
    }
  }
  if (row < a.rows) update(row, width, first, sums, fetched);
}

/// Every `stride`-th of the entries from `first` to `end`.
template <class Value, class X, int N>
__device__ auto share_of_row(const BasicCsrView<Value>& a, Offset first, Offset end,
                             unsigned stride, RunsOf<X, N> x) {
  const Index* const columns = opaque(a.columns + first);
  const Value* const values = opaque(a.values + first);
  const int steps = first < end ? static_cast<unsigned>(end - first - 1) / stride + 1 : 0;
  Run<std::common_type_t<Value, X>, N> sums{};
  add_entries<kInFlight, Value>(sums, steps, x, [&](int k, Value& entry, Index& column) {
    if (k < steps) column = __ldg(columns + k * stride), entry = __ldg(values + k * stride);
    return k < steps;
  });
  return sums;
}

/// A row has `a.lanes` times 2^`shift` threads, at most a warp.
template <class Value, class X, int N>
__global__ void __launch_bounds__(kBlock, 3)
    csr_block_kernel(Gate gate, BasicCsrView<Value> a, int shift, const X* x,
                     BlockUpdate<X> update) {
  const int width = N << shift;
  const int row_shift = shift + __ffs(a.lanes) - 1;
  const unsigned first_row = blockIdx.x * (kBlock >> row_shift);
  const auto rows = static_cast<unsigned>(a.rows);
  const unsigned row = first_row + (threadIdx.x >> row_shift);
  const int lane = threadIdx.x >> shift & (a.lanes - 1);
  const int first = threadIdx.x % (1U << shift) * N;
  const Offset begin = __ldg(a.offsets + min(row, rows));
  const Offset end = __ldg(a.offsets + min(row + 1, rows));
  await_predecessor();
  admit_successor();
  if (!gate.open()) return;

  const bool is_long = is_long_for(a.lanes, end - begin);
  const bool ends_row = row < rows && lane == 0;
  typename BlockUpdate<X>::template Fetched<N> fetched;
  if (ends_row) fetched = update.template fetch<N>(row, width, first);
  const auto runs = [&](int from) {
    return RunsOf<X, N>{opaque(x + from), static_cast<unsigned>(width)};
  };
  auto sums = share_of_row(a, begin + lane, is_long ? begin : end, a.lanes, runs(first));
  for (int step = a.lanes / 2; step > 0; step /= 2) {
#pragma unroll
    for (int c = 0; c < N; ++c)
      sums.at[c] += __shfl_xor_sync(kWholeWarp, sums.at[c], step << shift);
  }
  for_each_asking(ends_row && is_long, [&](unsigned thread) {
    const Offset* const bounds = a.offsets + first_row + (thread >> row_shift);
    const auto share = share_of_row(a, bounds[0] + threadIdx.x, bounds[1], kBlock,
                                    runs(thread % (1U << shift) * N));
#pragma unroll
    for (int c = 0; c < N; ++c) {
      const auto total = across_block(share.at[c], Plus{});
      if (thread == threadIdx.x) sums.at[c] = total;
    }
  });
  if (ends_row) update(row, width, first, sums, fetched);
}

}  // namespace rondo::detail

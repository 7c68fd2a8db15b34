#pragma once

// The tuned product. Its oracle is `row_product` in product.hpp. Where slices are uniform or values
// are floats, instructions bound it as soon as bytes do.

#include "runtime/early_start.cuh"
#include "sparse/row_use.hpp"
#include "sparse/slices.hpp"

namespace rondo::detail {

inline constexpr unsigned kWholeWarp = 0xFFFFFFFF;

/// What lane k holds of a slice before its turn.
template <class Value>
struct SliceHead {
  /// The k-th band's distance and mask; in a jagged slice, the row's length.
  int2 band;
  Value value;  ///< Of that band, in a uniform slice.

  template <bool kJagged>
  __device__ static SliceHead load(const SlicesView<Value>& a, const Slice& slice, int lane) {
    SliceHead head{};
    if (lane < slice.width() && slice.is(Slice::kBanded)) {
      head.band = __ldg(reinterpret_cast<const int2*>(slice.indices_in(a.indices)) + lane);
      if (slice.is(Slice::kUniform)) head.value = __ldg(slice.values_in(a.values) + lane);
    }
    if (kJagged && !slice.is(Slice::kBanded))
      head.band.x = __ldg(a.lengths + (slice.first_row + lane));
    return head;
  }
};

template <bool kUniform, class X>
__device__ X banded_row(const SlicesView<X>& a, const Slice& slice, const SliceHead<X>& head,
                        int lane, const X* x) {
  const X* values = opaque(slice.values_in(a.values) + lane);
  const X* const own = opaque(x + (slice.first_row + lane));
  X sum = 0;
#pragma unroll 1
  for (int first = 0; first < slice.width(); first += kInFlight, values += kInFlight * kSliceRows) {
    X entries[kInFlight];
    X factors[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int distance = __shfl_sync(kWholeWarp, head.band.x, first | k);
      const bool mine = (__shfl_sync(kWholeWarp, head.band.y, first | k) & 1U << lane) != 0;
      if constexpr (!kUniform) entries[k] = mine ? __ldcs(values + k * kSliceRows) : X{0};
      factors[k] = mine ? own[distance] : X{0};
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if constexpr (kUniform) entries[k] = __shfl_sync(kWholeWarp, head.value, first | k);
      sum = fma(entries[k], factors[k], sum);
    }
  }
  return sum;
}

template <bool kNarrow, class X>
__device__ X jagged_row(const SlicesView<X>& a, const Slice& slice, int mark, int lane, const X* x,
                        const X* ghosts) {
  using Column = std::conditional_t<kNarrow, std::int16_t, Index>;
  const Index row = slice.first_row + lane;
  const X* const values = opaque(slice.values_in(a.values));
  const auto* const columns = opaque(reinterpret_cast<const Column*>(slice.indices_in(a.indices)));
  const X* const own = kNarrow ? opaque(x + row) : x;
  const unsigned before_me = (1U << lane) - 1;
  int left = mark == kLongMark ? 0 : mark;
  unsigned position = 0;
  X sum = 0;
#pragma unroll 1
  for (int first = 0; first < slice.width(); first += kInFlight, left -= kInFlight) {
    X entries[kInFlight];
    Index at[kInFlight];
    X factors[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const unsigned mask = __ballot_sync(kWholeWarp, k < left);
      const unsigned here = position + __popc(mask & before_me);
      at[k] = k < left ? __ldcs(columns + here) : 0;
      entries[k] = k < left ? __ldcs(values + here) : X{0};
      position += __popc(mask);
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const X* const source =
          kNarrow || at[k] < a.own_columns ? own + at[k] : ghosts + (at[k] - a.own_columns);
      factors[k] = k < left ? *source : X{0};
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) sum = fma(entries[k], factors[k], sum);
  }
  if (mark == kLongMark) {
#pragma unroll 1
    for (Offset s = a.first_segments[row]; s < a.first_segments[row + 1]; ++s) {
      sum += static_cast<X>(a.segment_sums[s]);
    }
  }
  return sum;
}

template <bool kJagged, class X>
__device__ X sliced_row(const SlicesView<X>& a, const Slice& slice, const SliceHead<X>& head,
                        int lane, const X* x, const X* ghosts) {
  if (slice.is(Slice::kUniform)) return banded_row<true>(a, slice, head, lane, x);
  if (!kJagged || slice.is(Slice::kBanded)) return banded_row<false>(a, slice, head, lane, x);
  if (slice.is(Slice::kNarrow)) return jagged_row<true>(a, slice, head.band.x, lane, x, ghosts);
  return jagged_row<false>(a, slice, head.band.x, lane, x, ghosts);
}

enum class SliceSet { interior, boundary, all };

/// A warp for each segment of the long rows in a set of slices.
template <class X>
__global__ void __launch_bounds__(kBlock)
    segments_kernel(Gate gate, CsrView a, View<const Segment> segments, SliceSet set, const X* x,
                    const X* ghosts, double scale, double* sums) {
  const std::size_t s = (std::size_t{blockIdx.x} * kBlock + threadIdx.x) / kSliceRows;
  if (!gate.open() || s >= segments.size()) return;
  const Segment segment = segments[s];
  if (set == (segment.boundary ? SliceSet::interior : SliceSet::boundary)) return;
  double sum = 0;
#pragma unroll 8
  for (Index k = threadIdx.x % kSliceRows; k < segment.count; k += kSliceRows) {
    const Offset entry = segment.first + k;
    sum = fma(__ldcs(a.values + entry), double{a.at(__ldcs(a.columns + entry), x, ghosts)}, sum);
  }
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(kWholeWarp, sum, step);
  if (threadIdx.x % kSliceRows == 0) sums[s] = scale * sum;
}

/// Warps stride over the slices, but for those that have the flag `skipped`. `rows` gets each row's
/// product, and at last the end. A slice is described two turns ahead and its head loaded one turn
/// ahead, so that a turn waits for memory once. Without `kJagged` it takes only banded slices, and
/// has registers for one more block.
template <bool kJagged, class X, class Rows>
__global__ void __launch_bounds__(kBlock, (sizeof(X) == sizeof(float) ? Rows::kBlocks : 3) +
                                              !kJagged - Rows::kManySums)
    sliced_kernel(Gate gate, SlicesView<X> a, const Slice* slices, unsigned count, unsigned skipped,
                  const X* x, const X* ghosts, Rows rows) {
  constexpr unsigned kWarps = kBlock / kSliceRows;
  const int lane = threadIdx.x % kSliceRows;
  const unsigned stride = gridDim.x * kWarps;
  const auto describe = [&](unsigned k) { return slices[min(k, count - 1)]; };
  // The shuffle tells the compiler that a warp never parts.
  unsigned k = __shfl_sync(kWholeWarp, blockIdx.x * kWarps + threadIdx.x / kSliceRows, 0);
  Slice next{};
  Slice after_next{};
  SliceHead<X> next_head{};
  if (k < count) {
    next = describe(k);
    after_next = describe(k + stride);
    next_head = SliceHead<X>::template load<kJagged>(a, next, lane);
  }
  await_predecessor();
  if constexpr (!Rows::kSums) admit_successor();
  if (!gate.open()) return;
  auto state = rows.begin();
  for (; k < count; k += stride) {
    const Slice slice = next;
    const SliceHead<X> head = next_head;
    next = after_next;
    next_head = SliceHead<X>::template load<kJagged>(a, next, lane);
    after_next = describe(k + 2 * stride);
    if (slice.is(skipped)) continue;
    const Index row = slice.first_row + lane;
    const auto fetched = fetch_for(rows.use, min(row, a.rows - 1));
    const X sum = sliced_row<kJagged>(a, slice, head, lane, x, ghosts);
    if (row < a.rows) rows.take(state, row, sum, fetched);
  }
  rows.end_grid(state);
}

template <bool kJagged, class X, class Rows>
void launch_sliced(Queue& queue, const SlicesView<X>& a, View<const Slice> slices, unsigned skipped,
                   const X* x, const X* ghosts, const Rows& rows) {
  constexpr auto kernel = sliced_kernel<kJagged, X, Rows>;
  launch_pointer(queue, one_wave<kernel>(queue, std::ssize(slices) * kSliceRows), Gated::early,
                 kernel, gate_of(queue), a, slices.data(), slices.size(), skipped, x, ghosts, rows);
}

}  // namespace rondo::detail

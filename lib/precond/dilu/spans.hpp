#pragma once

// Reductions along spans of entries whose lengths may differ by any factor, as the rows of a
// power-law graph do. Include this from kernel files only.

#include "runtime/unroll.hpp"
#include "sparse/fold.hpp"

#ifdef __CUDACC__
#include "runtime/early_start.cuh"
#endif

namespace rondo::detail {

struct Span {
  Offset first = 0;
  Offset end = 0;
};

/// The threads that share each of `count` spans: more where those would leave most of a GPU idle.
inline int lanes_for_spans(std::int64_t count, Offset entries) {
  constexpr std::int64_t kBusyThreads = 1 << 17;
  int lanes = 1;
  while (lanes < 32 && entries > count * lanes * (count * lanes < kBusyThreads ? 4 : 8)) lanes *= 2;
  return lanes;
}

#ifdef __CUDACC__
/// Every `stride`-th term of a span. Past the end a thread repeats an entry, so that no branch
/// keeps the loads of a batch apart.
template <class T, int kBatch, class Op, class Term>
__device__ T fold_part_of_span(Op op, const Term& term, std::int64_t item, Span span, int lane,
                               int stride) {
  T total{};
  for (Offset k = span.first + lane; k < span.end; k += kBatch * stride) {
    T terms[kBatch];
    RONDO_UNROLL
    for (int u = 0; u < kBatch; ++u) {
      terms[u] = term(item, k + u * stride < span.end ? k + u * stride : k);
    }
    RONDO_UNROLL
    for (int u = 0; u < kBatch; ++u) total = op(total, k + u * stride < span.end ? terms[u] : T{});
  }
  return total;
}

/// `lanes` threads share a span. Those that are too long for them wait until the others are done,
/// and then the whole block takes each in turn.
template <class T, int kBatch, Gated kGated, class Op, class SpanOf, class Term, class Use>
__global__ void __launch_bounds__(kBlock) spans_kernel(Gate gate, std::int64_t count, int lanes,
                                                       Op op, SpanOf span_of, Term term, Use use) {
  const int shift = __ffs(lanes) - 1;
  const int lane = threadIdx.x & (lanes - 1);
  const std::int64_t first_thread = std::int64_t{blockIdx.x} * kBlock;
  const std::int64_t item = (first_thread + threadIdx.x) >> shift;
  const Span span = item < count ? span_of(item) : Span{};
  if constexpr (kGated == Gated::early) {
    await_predecessor();
    admit_successor();
  }
  if (!gate.open()) return;
  const bool is_long = is_long_for(lanes, span.end - span.first);
  const T total = across_lanes(
      fold_part_of_span<T, kBatch>(op, term, item, is_long ? Span{} : span, lane, lanes), op,
      lanes);
  if (item < count && lane == 0 && !is_long) use(item, total);
  for_each_asking(is_long && lane == 0, [&](unsigned thread) {
    const std::int64_t one = (first_thread + thread) >> shift;
    const T sum = across_block(
        fold_part_of_span<T, kBatch>(op, term, one, span_of(one), threadIdx.x, kBlock), op);
    if (threadIdx.x == 0) use(one, sum);
  });
}
#endif

/// For each item below `count`, combines `term(item, entry)` over `span_of(item)` by `op`, whose
/// identity is `T{}`, and calls `use(item, total)`. `span_of` and `term` may be called more than
/// once. In an `early` kernel, `span_of` may read only what no kernel of its graph writes.
template <class T, int kBatch = 1, Gated kGated = Gated::yes, class Op, class SpanOf, class Term,
          class Use>
void fold_spans(Queue& queue, std::int64_t count, [[maybe_unused]] int lanes, Op op, SpanOf span_of,
                Term term, Use use) {
  if (count == 0) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    return launch_pointer(queue, LaunchConfig::covering(count * lanes, kBlock), kGated,
                          spans_kernel<T, kBatch, kGated, Op, SpanOf, Term, Use>, gate_of(queue),
                          count, lanes, op, span_of, term, use);
  }
#endif
  const auto fold = [=](std::int64_t item) {  // The oracle of `spans_kernel`.
    const Span span = span_of(item);
    T total{};
    for (Offset k = span.first; k < span.end; ++k) total = op(total, term(item, k));
    use(item, total);
  };
  submit_gated(queue, gate_of(queue), [=] { for_each_pulsing(count, fold); });
}

template <class Body>
struct AsTerm {
  Body body;
  RONDO_HD int operator()(std::int64_t item, Offset k) const {
    body(item, k);
    return 0;
  }
};

struct NoUse {
  RONDO_HD void operator()(std::int64_t, int) const {}
};

/// Calls `body(item, entry)` for the entries of all spans, in any order.
template <class SpanOf, class Body>
void for_each_in_spans(Queue& queue, std::int64_t count, int lanes, SpanOf span_of, Body body) {
  fold_spans<int>(queue, count, lanes, Max{}, span_of, AsTerm<Body>{body}, NoUse{});
}

/// The `span_of` for compressed rows, with `items_a_row` consecutive items for each.
struct RowSpans {
  const Offset* offsets;
  int items_a_row = 1;

  RONDO_HD Span operator()(std::int64_t item) const {
    const std::int64_t row = item / items_a_row;
    return {offsets[row], offsets[row + 1]};
  }
};

}  // namespace rondo::detail

#pragma once

// Reductions along the rows of a pattern, or along any spans of entries. Their lengths may differ
// by any factor, as in a power-law graph. Include this from kernel files only.

#include "rondo/comm/operators.hpp"
#include "rondo/runtime/launch.hpp"
#include "sparse/matrix.hpp"

#ifdef __CUDACC__
#include "runtime/early_start.cuh"
#include "sparse/long_rows.cuh"
#endif

namespace rondo::detail {

struct Span {
  Offset first = 0;
  Offset end = 0;
};

/// The `span_of` for compressed rows.
struct RowSpans {
  const Offset* offsets;
  RONDO_HD Span operator()(std::int64_t row) const { return {offsets[row], offsets[row + 1]}; }
};

struct EveryRow {
  RONDO_HD bool operator()(std::int64_t) const { return true; }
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
__device__ T fold_share(Op op, const Term& term, std::int64_t item, Span span, int lane,
                        int stride) {
  T total{};
  for (Offset k = span.first + lane; k < span.end; k += kBatch * stride) {
    T terms[kBatch];
#pragma unroll
    for (int u = 0; u < kBatch; ++u) {
      terms[u] = term(item, k + u * stride < span.end ? k + u * stride : k);
    }
#pragma unroll
    for (int u = 0; u < kBatch; ++u) total = op(total, k + u * stride < span.end ? terms[u] : T{});
  }
  return total;
}

__device__ inline std::int64_t item_of_thread(int lanes, unsigned thread) {
  return (std::int64_t{blockIdx.x} * kBlock + thread) >> (__ffs(lanes) - 1);
}

template <class T, int kBatch, Gated kGated, class Op, class SpanOf, class Term, class Use,
          class Wanted>
__global__ void __launch_bounds__(kBlock)
    fold_kernel(Gate gate, std::int64_t count, int lanes, Op op, SpanOf span_of, Term term, Use use,
                Wanted is_wanted) {
  constexpr bool kEarly = kGated == Gated::early;
  if (!kEarly && !gate.open()) return;
  const int lane = threadIdx.x & (lanes - 1);
  const std::int64_t item = item_of_thread(lanes, threadIdx.x);
  const bool wanted = item < count && is_wanted(item);
  const Span span = wanted ? span_of(item) : Span{};
  if constexpr (kEarly) {
    await_predecessor();
    admit_successor();
    if (!gate.open()) return;
  }
  const bool is_long = is_long_for(lanes, span.end - span.first);
  T total = across_lanes(
      fold_share<T, kBatch>(op, term, item, is_long ? Span{} : span, lane, lanes), op, lanes);
  // An early kernel is brief, so it uses each total at once. In the others, a single call of `use`
  // saves up to 4 registers a thread.
  if (kEarly && wanted && lane == 0 && !is_long) use(item, total);
  for_each_asking(is_long && lane == 0, [&](unsigned thread) {
    const std::int64_t one = item_of_thread(lanes, thread);
    const T whole =
        across_block(fold_share<T, kBatch>(op, term, one, span_of(one), threadIdx.x, kBlock), op);
    if (kEarly && threadIdx.x == 0) use(one, whole);
    if (thread == threadIdx.x) total = whole;
  });
  if (!kEarly && wanted && lane == 0) use(item, total);
}

template <class SpanOf, class Body>
__global__ void __launch_bounds__(kBlock)
    entries_kernel(Gate gate, std::int64_t count, int lanes, SpanOf span_of, Body body) {
  if (!gate.open()) return;
  const auto visit = [&](std::int64_t item, Span span, int first, int stride) {
    for (Offset k = span.first + first; k < span.end; k += stride) body(item, k);
  };
  const int lane = threadIdx.x & (lanes - 1);
  const std::int64_t item = item_of_thread(lanes, threadIdx.x);
  const Span span = item < count ? span_of(item) : Span{};
  const bool is_long = is_long_for(lanes, span.end - span.first);
  if (!is_long) visit(item, span, lane, lanes);
  for_each_asking(is_long && lane == 0, [&](unsigned thread) {
    const std::int64_t one = item_of_thread(lanes, thread);
    visit(one, span_of(one), threadIdx.x, kBlock);
  });
}
#endif

/// For each wanted item below `count`, combines `term(item, entry)` over `span_of(item)` by `op`,
/// whose identity is `T{}`, and calls `use(item, total)`. The order depends on the span's length
/// and the `lanes` alone, and a thread has `kBatch` terms in flight. `span_of` and `term` may be
/// called more than once. In an `early` kernel, `span_of` and `wanted` may read only what no kernel
/// of its graph writes.
template <class T, int kBatch = 1, Gated kGated = Gated::yes, class Op, class SpanOf, class Term,
          class Use, class Wanted = EveryRow>
void fold_spans(Queue& queue, std::int64_t count, [[maybe_unused]] int lanes, Op op, SpanOf span_of,
                Term term, Use use, Wanted wanted = {}) {
  if (count == 0) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    return launch_pointer(queue, LaunchConfig::covering(count * lanes, kBlock), kGated,
                          fold_kernel<T, kBatch, kGated, Op, SpanOf, Term, Use, Wanted>,
                          gate_of(queue), count, lanes, op, span_of, term, use, wanted);
  }
#endif
  const auto fold = [=](std::int64_t item) {  // The oracle of `fold_kernel`.
    if (!wanted(item)) return;
    const Span span = span_of(item);
    T total{};
    for (Offset k = span.first; k < span.end; ++k) total = op(total, term(item, k));
    use(item, total);
  };
  submit_gated(queue, gate_of(queue), [=] { for_each_pulsing(count, fold); });
}

/// The same along the rows of a pattern.
template <class T, class Op, class Term, class Use, class Wanted = EveryRow>
void fold_rows(const Pattern& pattern, Op op, Term term, Use use, Wanted wanted = {}) {
  const CsrView a = pattern.csr();
  fold_spans<T, 4>(pattern.queue(), a.rows, a.lanes, op, RowSpans{a.offsets}, term, use, wanted);
}

/// Calls `body(item, entry)` for the entries of all spans, in any order.
template <class SpanOf, class Body>
void for_each_in_spans(Queue& queue, std::int64_t count, [[maybe_unused]] int lanes, SpanOf span_of,
                       Body body) {
  if (count == 0) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    return launch_pointer(queue, LaunchConfig::covering(count * lanes, kBlock), Gated::yes,
                          entries_kernel<SpanOf, Body>, gate_of(queue), count, lanes, span_of,
                          body);
  }
#endif
  const auto visit = [=](std::int64_t item) {
    const Span span = span_of(item);
    for (Offset k = span.first; k < span.end; ++k) body(item, k);
  };
  submit_gated(queue, gate_of(queue), [=] { for_each_pulsing(count, visit); });
}

/// Calls `body(row, entry)` for every entry, in any order.
template <class Body>
void for_each_entry(Queue& queue, CsrView a, Body body) {
  for_each_in_spans(queue, a.rows, a.lanes, RowSpans{a.offsets}, body);
}

}  // namespace rondo::detail

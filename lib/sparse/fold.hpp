#pragma once

// Reductions along the rows of a pattern. Include this from kernel files only.

#include "rondo/comm/operators.hpp"
#include "rondo/runtime/launch.hpp"
#include "sparse/matrix.hpp"

#ifdef __CUDACC__
#include "sparse/long_rows.cuh"
#endif

namespace rondo::detail {

struct EveryRow {
  RONDO_HD bool operator()(Index) const { return true; }
};

#ifdef __CUDACC__
/// Every `stride`-th term of a row, from its `first`.
template <class T, class Op, class Term>
__device__ T fold_share(const CsrView& a, Index row, int first, int stride, Op op, Term term) {
  constexpr int kTermsInFlight = 4;
  T total{};
  const Offset end = a.offsets[row + 1];
  for (Offset k = a.offsets[row] + first; k < end; k += kTermsInFlight * stride) {
    // Past the end a lane repeats its entry, so that no branch keeps the loads apart.
    T terms[kTermsInFlight];
#pragma unroll
    for (int u = 0; u < kTermsInFlight; ++u) {
      terms[u] = term(row, k + u * stride < end ? k + u * stride : k);
    }
#pragma unroll
    for (int u = 0; u < kTermsInFlight; ++u)
      total = op(total, k + u * stride < end ? terms[u] : T{});
  }
  return total;
}

__device__ inline Index row_of_thread(const CsrView& a, unsigned thread) {
  return static_cast<Index>((std::int64_t{blockIdx.x} * kBlock + thread) >> (__ffs(a.lanes) - 1));
}

template <class T, class Op, class Term, class Use, class Wanted>
__global__ void __launch_bounds__(kBlock)
    fold_kernel(Gate gate, CsrView a, Op op, Term term, Use use, Wanted is_wanted) {
  if (!gate.open()) return;
  const int lane = threadIdx.x & (a.lanes - 1);
  const Index row = row_of_thread(a, threadIdx.x);
  const bool wanted = row < a.rows && is_wanted(row);
  const bool is_long = wanted && is_long_for(a.lanes, a.length(row));
  T total = wanted && !is_long ? fold_share<T>(a, row, lane, a.lanes, op, term) : T{};
  total = across_lanes(total, op, a.lanes);
  for_each_asking(is_long && lane == 0, [&](unsigned thread) {
    const T whole =
        across_block(fold_share<T>(a, row_of_thread(a, thread), threadIdx.x, kBlock, op, term), op);
    if (thread == threadIdx.x) total = whole;
  });
  if (wanted && lane == 0) use(row, total);
}

template <class Body>
__global__ void __launch_bounds__(kBlock) entries_kernel(Gate gate, CsrView a, Body body) {
  if (!gate.open()) return;
  const auto visit = [&](Index row, int first, int stride) {
    const Offset end = a.offsets[row + 1];
    for (Offset k = a.offsets[row] + first; k < end; k += stride) body(row, k);
  };
  const int lane = threadIdx.x & (a.lanes - 1);
  const Index row = row_of_thread(a, threadIdx.x);
  const bool is_long = row < a.rows && is_long_for(a.lanes, a.length(row));
  if (row < a.rows && !is_long) visit(row, lane, a.lanes);
  for_each_asking(is_long && lane == 0,
                  [&](unsigned thread) { visit(row_of_thread(a, thread), threadIdx.x, kBlock); });
}
#endif

/// For each wanted row, combines `term(row, entry)` by `op`, whose identity is `T{}`, and calls
/// `use(row, total)`. The order depends on the row's length and the `lanes` alone. `term` may be
/// called more than once for an entry.
template <class T, class Op, class Term, class Use, class Wanted = EveryRow>
void fold_rows(const Pattern& pattern, Op op, Term term, Use use, Wanted wanted = {}) {
  Queue& queue = pattern.queue();
  const CsrView a = pattern.csr();
  if (a.rows == 0) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    return launch_pointer(queue, LaunchConfig::covering(std::int64_t{a.rows} * a.lanes, kBlock),
                          Gated::yes, fold_kernel<T, Op, Term, Use, Wanted>, gate_of(queue), a, op,
                          term, use, wanted);
  }
#endif
  const auto fold = [=](Index row) {  // The oracle of `fold_kernel`.
    if (!wanted(row)) return;
    T total{};
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) total = op(total, term(row, k));
    use(row, total);
  };
  submit_gated(queue, gate_of(queue), [=] { for_each_pulsing(a.rows, fold); });
}

/// Calls `body(row, entry)` for every entry, in any order.
template <class Body>
void for_each_entry(Queue& queue, CsrView a, Body body) {
  if (a.rows == 0) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    return launch_pointer(queue, LaunchConfig::covering(std::int64_t{a.rows} * a.lanes, kBlock),
                          Gated::yes, entries_kernel<Body>, gate_of(queue), a, body);
  }
#endif
  const auto visit = [=](Index row) {
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) body(row, k);
  };
  submit_gated(queue, gate_of(queue), [=] { for_each_pulsing(a.rows, visit); });
}

}  // namespace rondo::detail

#pragma once

// Reductions along the rows of a pattern. Include this from kernel files only.

#include <bit>

#include "rondo/comm/operators.hpp"
#include "rondo/runtime/launch.hpp"
#include "sparse/matrix.hpp"

namespace rondo::detail {

struct EveryRow {
  RONDO_HD bool operator()(Index) const { return true; }
};

#ifdef __CUDACC__
inline constexpr unsigned kAllLanes = 0xFFFFFFFF;

/// Combines the values of each group of `lanes` threads, and gives them all the result.
template <class T, class Op>
__device__ T across_lanes(T value, Op op, int lanes = 32) {
  for (int step = lanes / 2; step > 0; step /= 2) {
    auto words = std::bit_cast<Values<int, sizeof(T) / sizeof(int)>>(value);
    for (int& word : words.at) word = __shfl_xor_sync(kAllLanes, word, step);
    value = op(value, std::bit_cast<T>(words));
  }
  return value;
}

template <class T, class Op, class Term, class Use, class Wanted>
__global__ void __launch_bounds__(kBlock)
    fold_kernel(Gate gate, CsrView a, Op op, Term term, Use use, Wanted is_wanted) {
  constexpr int kTermsInFlight = 4;
  if (!gate.open()) return;
  const int lanes = a.lanes;
  const int lane = threadIdx.x & (lanes - 1);
  const auto row =
      static_cast<Index>((std::int64_t{blockIdx.x} * kBlock + threadIdx.x) >> (__ffs(lanes) - 1));
  const bool wanted = row < a.rows && is_wanted(row);
  T total{};
  if (wanted) {
    const Offset end = a.offsets[row + 1];
    for (Offset k = a.offsets[row] + lane; k < end; k += kTermsInFlight * lanes) {
      // Past the end a lane repeats its entry, so that no branch keeps the loads apart.
      T terms[kTermsInFlight];
#pragma unroll
      for (int u = 0; u < kTermsInFlight; ++u) {
        terms[u] = term(row, k + u * lanes < end ? k + u * lanes : k);
      }
#pragma unroll
      for (int u = 0; u < kTermsInFlight; ++u) {
        total = op(total, k + u * lanes < end ? terms[u] : T{});
      }
    }
  }
  total = across_lanes(total, op, lanes);
  if (wanted && lane == 0) use(row, total);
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
  const int shift = std::countr_zero(static_cast<unsigned>(a.lanes));
  for_each(queue, std::int64_t{a.rows} * a.lanes, [=] RONDO_HD(std::int64_t thread) {
    const auto row = static_cast<Index>(thread >> shift);
    const Offset end = a.offsets[row + 1];
    for (Offset k = a.offsets[row] + (thread & (a.lanes - 1)); k < end; k += a.lanes) body(row, k);
  });
}

}  // namespace rondo::detail

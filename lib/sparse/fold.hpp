#pragma once

// Reductions along the rows of a pattern. Include this from kernel files only.

#include <bit>
#include <cstring>

#include "rondo/comm/operators.hpp"
#include "rondo/runtime/launch.hpp"
#include "sparse/matrix.hpp"

namespace rondo::detail {

struct EveryRow {
  RONDO_HD bool operator()(Index) const { return true; }
};

template <class T, class Op, class Term, class Use, class Wanted>
struct RowFold {
  CsrView a;
  Op op;
  Term term;
  Use use;
  Wanted wanted;

  /// The oracle of `fold_kernel`.
  RONDO_HD void operator()(Index row) const {
    if (!wanted(row)) return;
    T total{};
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) total = op(total, term(row, k));
    use(row, total);
  }
};

#ifdef __CUDACC__
template <class T>
__device__ T from_other_lane(T value, int distance) {
  int words[sizeof(T) / sizeof(int)];
  static_assert(sizeof words == sizeof(T));
  memcpy(words, &value, sizeof words);
  for (int& word : words) word = __shfl_xor_sync(0xFFFFFFFF, word, distance);
  memcpy(&value, words, sizeof words);
  return value;
}

template <class T, class Fold>
__global__ void __launch_bounds__(kBlock) fold_kernel(Gate gate, Fold fold) {
  constexpr int kTermsInFlight = 4;
  if (!gate.open()) return;
  const int lanes = fold.a.lanes;
  const int lane = threadIdx.x & (lanes - 1);
  const auto row =
      static_cast<Index>((std::int64_t{blockIdx.x} * kBlock + threadIdx.x) >> (__ffs(lanes) - 1));
  const bool wanted = row < fold.a.rows && fold.wanted(row);
  T total{};
  if (wanted) {
    const Offset end = fold.a.offsets[row + 1];
    for (Offset k = fold.a.offsets[row] + lane; k < end; k += kTermsInFlight * lanes) {
      // Past the end a lane repeats its entry, so that no branch keeps the loads apart.
      T terms[kTermsInFlight];
#pragma unroll
      for (int u = 0; u < kTermsInFlight; ++u) {
        terms[u] = fold.term(row, k + u * lanes < end ? k + u * lanes : k);
      }
#pragma unroll
      for (int u = 0; u < kTermsInFlight; ++u) {
        total = fold.op(total, k + u * lanes < end ? terms[u] : T{});
      }
    }
  }
  for (int step = lanes / 2; step > 0; step /= 2)
    total = fold.op(total, from_other_lane(total, step));
  if (wanted && lane == 0) fold.use(row, total);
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
  const RowFold<T, Op, Term, Use, Wanted> fold{a, op, term, use, wanted};
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    return launch_pointer(queue, LaunchConfig::covering(std::int64_t{a.rows} * a.lanes, kBlock),
                          Gated::yes, fold_kernel<T, std::decay_t<decltype(fold)>>, gate_of(queue),
                          fold);
  }
#endif
  submit_gated(queue, gate_of(queue), [fold] { for_each_pulsing(fold.a.rows, fold); });
}

template <class Body>
struct EachEntry {
  CsrView a;
  int shift;
  Body body;

  RONDO_HD void operator()(std::int64_t thread) const {
    const auto row = static_cast<Index>(thread >> shift);
    const Offset end = a.offsets[row + 1];
    for (Offset k = a.offsets[row] + (thread & (a.lanes - 1)); k < end; k += a.lanes) body(row, k);
  }
};

/// Calls `body(row, entry)` for every entry, in any order.
template <class Body>
void for_each_entry(Queue& queue, const CsrView& a, Body body) {
  for_each(queue, std::int64_t{a.rows} * a.lanes,
           EachEntry<Body>{a, std::countr_zero(static_cast<unsigned>(a.lanes)), body});
}

}  // namespace rondo::detail

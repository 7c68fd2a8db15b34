#pragma once

// How the prolongator's kernels go along a row of A. Include this from kernel files only.

#include "runtime/unroll.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {

/// A row of P keeps at most so many aggregates: its own, and the first that it meets. A warp has a
/// lane for each.
inline constexpr int kMostAggregates = 24;

struct AggregatedRows {
  CsrView a;
  /// For each column, the first of P's local columns for its aggregate; -1 if it has none.
  const Index* aggregate_of;

  /// Calls `visit(column, its aggregate, value)` along a row. A thread has a row to itself, so it
  /// loads several entries at once: one by one, their cache lines would not last.
  template <class Visit>
  RONDO_HD void walk(Index row, Visit visit) const {
    constexpr int kBatch = 8;
    const Offset end = a.offsets[row + 1];
    for (Offset first = a.offsets[row]; first < end; first += kBatch) {
      Index columns[kBatch];
      Index targets[kBatch];
      double entries[kBatch];
      for (int u = 0; u < kBatch; ++u) {
        const Offset k = first + u < end ? first + u : first;
        columns[u] = a.columns[k];
        entries[u] = a.values[k];
      }
      for (int u = 0; u < kBatch; ++u) targets[u] = aggregate_of[columns[u]];
      RONDO_UNROLL
      for (int u = 0; u < kBatch; ++u) {
        if (first + u < end) visit(columns[u], targets[u], entries[u]);
      }
    }
  }

#ifdef __CUDACC__
  /// The same by a warp, 32 entries at a time. A lane past the end gets a 0 with no aggregate.
  template <class Visit>
  __device__ void walk_by_warp(Index row, int lane, Visit visit) const {
    const Offset end = a.offsets[row + 1];
    for (Offset k = a.offsets[row] + lane; k - lane < end; k += 32) {
      const Index column = k < end ? a.columns[k] : row;
      visit(column, k < end ? aggregate_of[column] : -1, k < end ? a.values[k] : 0);
    }
  }
#endif
};

#ifdef __CUDACC__
/// Calls `use(target, term)` in every lane, for the lanes that have a target, in their order.
template <class Use>
__device__ void broadcast_each(Index target, double term, Use use) {
  for (unsigned left = __ballot_sync(kAllLanes, target >= 0); left != 0; left &= left - 1) {
    const int lane = __ffs(left) - 1;
    use(__shfl_sync(kAllLanes, target, lane), __shfl_sync(kAllLanes, term, lane));
  }
}

template <class Task>
__global__ void __launch_bounds__(kBlock) warp_each_kernel(Offset count, Task task) {
  const Offset item = (Offset{blockIdx.x} * kBlock + threadIdx.x) / 32;
  if (item < count) task.by_warp(item, threadIdx.x % 32);
}
#endif

/// Calls `task(item)` for `each` items of every row. Where rows are long and too few to fill a GPU,
/// a warp does the same sums in the same order in `task.by_warp(item, lane)`.
template <class Task>
void for_each_of_rows(const Pattern& a, int each, Task task) {
  const Offset count = Offset{a.rows()} * each;
#ifdef __CUDACC__
  constexpr GlobalIndex kEnoughThreads = 1 << 16;
  if (a.queue().device().is_gpu() && a.mean_length() > 12 &&
      a.row_partition().rows() * each < kEnoughThreads) {
    return launch(a.queue(), LaunchConfig::covering(32 * count, kBlock), warp_each_kernel<Task>,
                  count, task);
  }
#endif
  for_each(a.queue(), count, task);
}

}  // namespace rondo::detail

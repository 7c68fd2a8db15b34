#pragma once

// A kernel whose rows wait for earlier ones, with no launch or barrier between levels (Liu, Li,
// Hogg, Duff and Vinter, 2016). Include this from kernel files only.
//
// A value that has not been computed holds `kPendingBits`. A running block draws the next place in
// the order when it has none, so all that a thread waits for is already running, and the wait ends.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#include <cuda/atomic>
#endif

#include "precond/ilu/analysis.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/unroll.hpp"

namespace rondo::detail {

/// A NaN that no arithmetic makes.
inline constexpr std::int64_t kPendingBits = 0x7FF4'0BAD'0BAD'0BAD;

/// Whether other memory is published with a value, or the value stands alone.
enum class Carries { itself, other_writes };

RONDO_HD inline void mark_pending(double* at) {
  const std::int64_t bits = kPendingBits;
  memcpy(at, &bits, sizeof bits);
}

/// For a value that carries other writes.
RONDO_HD inline double await(double* at) {
#ifdef __CUDA_ARCH__
  constexpr auto kOrder = cuda::memory_order_acquire;
  const cuda::atomic_ref<double, cuda::thread_scope_device> value(*at);
  double seen = value.load(kOrder);
  while (__double_as_longlong(seen) == kPendingBits) seen = value.load(kOrder);
  return seen;
#else
  return *at;
#endif
}

/// The sum of `count` entries, at k, k + `step` and so on, times their unknowns, which stand alone.
/// A batch is loaded before its wait, and waited for as one, so that the last unknown to come has
/// only arithmetic after it.
RONDO_HD inline double await_product(const Index* columns, const double* values, Offset k,
                                     Offset count, int step, double* unknowns) {
  double total = 0;
#ifdef __CUDA_ARCH__
  constexpr int kBatch = 8;
  for (; count > 0; count -= kBatch, k += kBatch * step) {
    Index at[kBatch];
    double entries[kBatch];
    long long seen[kBatch];
    RONDO_UNROLL
    for (int u = 0; u < kBatch; ++u) {
      at[u] = u < count ? columns[k + u * step] : 0;
      entries[u] = u < count ? values[k + u * step] : 0;
      seen[u] = u < count ? kPendingBits : 0;
    }
    for (bool waits = true; waits;) {
      RONDO_UNROLL
      for (int u = 0; u < kBatch; ++u) {
        const cuda::atomic_ref<double, cuda::thread_scope_device> unknown(unknowns[at[u]]);
        if (seen[u] == kPendingBits)
          seen[u] = __double_as_longlong(unknown.load(cuda::memory_order_relaxed));
      }
      waits = false;
      RONDO_UNROLL
      for (int u = 0; u < kBatch; ++u) waits |= seen[u] == kPendingBits;
    }
    RONDO_UNROLL
    for (int u = 0; u < kBatch; ++u) total += entries[u] * __longlong_as_double(seen[u]);
  }
#else
  for (; count > 0; --count, k += step) total += values[k] * unknowns[columns[k]];
#endif
  return total;
}

template <Carries kCarries>
RONDO_HD void publish(double* at, double value) {
#ifdef __CUDA_ARCH__
  constexpr auto kOrder =
      kCarries == Carries::itself ? cuda::memory_order_relaxed : cuda::memory_order_release;
  cuda::atomic_ref<double, cuda::thread_scope_device>(*at).store(value == value ? value : NAN,
                                                                 kOrder);
#else
  *at = value;
#endif
}

#ifdef __CUDACC__
template <class Body>
__global__ void __launch_bounds__(kBlock)
    in_order_kernel(Gate gate, View<const Index> order, unsigned* ticket, Body body) {
  if (!gate.open()) return;
  __shared__ unsigned place;
  // Each block draws one place too many, and the last of those sets the ticket back to 0.
  const auto places = static_cast<unsigned>((order.size() + kBlock - 1) / kBlock);
  while (true) {
    if (threadIdx.x == 0) place = atomicInc(ticket, places + gridDim.x - 1);
    __syncthreads();
    const unsigned drawn = place;
    if (drawn >= places) return;
    const std::size_t k = std::size_t{drawn} * kBlock + threadIdx.x;
    if (k < order.size() && order[k] >= 0) body(order[k]);
    __syncthreads();
  }
}
#endif

/// Calls `body(row)` for the rows of `by_level`. `ticket` is 0, before and after.
template <class Body>
void for_each_in_order(Queue& queue, const LevelOrder& by_level, [[maybe_unused]] unsigned* ticket,
                       Body body) {
  const View<const Index> order = by_level.rows.view();
  if (order.empty()) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    // Enough threads to load their rows ahead of their turn. More would only poll, and delay the
    // loads of those whose turn it is.
    constexpr std::int64_t kLevelsAhead = 16;
    constexpr auto kernel = in_order_kernel<Body>;
    const std::int64_t threads =
        std::max(kLevelsAhead * std::ssize(order) / by_level.levels, kLevelsAhead * kBlock);
    return launch_pointer(queue, one_wave<kernel>(queue, std::min(threads, std::ssize(order))),
                          Gated::yes, kernel, gate_of(queue), order, ticket, body);
  }
#endif
  submit_gated(queue, gate_of(queue), [=] {
    for_each_pulsing(std::ssize(order), [&](std::int64_t k) {
      if (order[k] >= 0) body(order[k]);
    });
  });
}

}  // namespace rondo::detail

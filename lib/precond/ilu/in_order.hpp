#pragma once

// A kernel whose rows wait for earlier ones, with no launch or barrier between levels (Liu, Li,
// Hogg, Duff and Vinter, 2016). Include this from kernel files only.
//
// A value that has not been computed holds `pending()`. Blocks draw their place in the order when
// they start, so all that a thread waits for is already running, and the wait ends.

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#include <cuda/atomic>
#endif

#include "rondo/runtime/launch.hpp"
#include "sparse/partition.hpp"

namespace rondo::detail {

/// A NaN that no arithmetic makes.
inline constexpr std::uint64_t kPendingBits = 0x7FF4'0BAD'0BAD'0BADULL;

/// Whether other memory is published with a value, or the value stands alone.
enum class Carries { itself, other_writes };

RONDO_HD inline void mark_pending(double* at) {
  const std::uint64_t bits = kPendingBits;
  memcpy(at, &bits, sizeof bits);
}

template <Carries kCarries>
RONDO_HD double await(double* at) {
#ifdef __CUDA_ARCH__
  constexpr auto kOrder =
      kCarries == Carries::itself ? cuda::memory_order_relaxed : cuda::memory_order_acquire;
  const cuda::atomic_ref<double, cuda::thread_scope_device> value(*at);
  double seen = value.load(kOrder);
  while (static_cast<std::uint64_t>(__double_as_longlong(seen)) == kPendingBits)
    seen = value.load(kOrder);
  return seen;
#else
  return *at;
#endif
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
  if (threadIdx.x == 0) place = atomicInc(ticket, gridDim.x - 1);
  __syncthreads();
  const std::size_t k = std::size_t{place} * kBlock + threadIdx.x;
  if (k < order.size() && order[k] >= 0) body(order[k]);
}
#endif

/// Calls `body(row)` for the rows of `order` that are not -1. `ticket` is 0, before and after.
template <class Body>
void for_each_in_order(Queue& queue, View<const Index> order, [[maybe_unused]] unsigned* ticket,
                       Body body) {
  if (order.empty()) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    return launch_pointer(queue, LaunchConfig::covering(std::ssize(order), kBlock), Gated::yes,
                          in_order_kernel<Body>, gate_of(queue), order, ticket, body);
  }
#endif
  submit_gated(queue, gate_of(queue), [=] {
    for_each_pulsing(std::ssize(order), [&](std::int64_t k) {
      if (order[k] >= 0) body(order[k]);
    });
  });
}

}  // namespace rondo::detail

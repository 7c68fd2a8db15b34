#pragma once

// Waits, and the exchange of words, for any kernel. mailbox.hpp tells why they are safe.

#include <cuda/atomic>

#include "comm/peer/mailbox.hpp"
#include "rondo/comm/operators.hpp"

namespace rondo::detail::peer {

template <class T>
__device__ cuda::atomic_ref<T, cuda::thread_scope_system> shared(T& value) {
  return cuda::atomic_ref<T, cuda::thread_scope_system>(value);
}

__device__ inline std::uint64_t nanoseconds() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// Spins until `done()`. False if it gave up: at the deadline, at the host's word, or because
/// another wait of this worker has.
template <class Done>
__device__ bool await(const WaitBounds& bounds, int other, Done done) {
  constexpr unsigned kSpinsBetweenChecks = 256;
  int& fault = *bounds.fault;
  std::uint64_t start = 0;
  for (unsigned spins = 1; !done(); ++spins) {
    if (spins % kSpinsBetweenChecks != 0) continue;
    if (shared(fault).load(cuda::memory_order_relaxed) != 0) return false;
    if (start == 0) start = nanoseconds();
    volatile WaitSignals* const signals = bounds.signals;
    if (signals->abort != 0 || nanoseconds() - start > bounds.patience_ns) {
      signals->gave_up_on = other + 1;
      shared(fault).store(1, cuda::memory_order_relaxed);
      return false;
    }
  }
  return true;
}

/// One block sends `bytes` to every worker, and puts worker w's in `all[w]`. What did not come has
/// all its bits set, which is a NaN.
template <int kRoom>
__device__ void exchange_words(const Links& links, const unsigned char* in, int bytes,
                               std::uint32_t (*all)[kRoom]) {
  Mailbox& mine = *links.boxes[links.id];
  const std::uint32_t exchange = mine.exchanges;
  const std::uint64_t stamp = std::uint64_t{exchange | 1U << 31} << 32;
  const int words = (bytes + 3) / 4;
  for (int k = threadIdx.x; k < words * links.size; k += blockDim.x) {
    const int word = k % words;
    std::uint32_t data = 0;
    for (int byte = 0; byte < 4; ++byte) {
      if (4 * word + byte < bytes) data |= std::uint32_t{in[4 * word + byte]} << 8 * byte;
    }
    shared(links.boxes[k / words]->words[exchange % 2][links.id][word])
        .store(stamp | data, cuda::memory_order_relaxed);
  }
  for (int k = threadIdx.x; k < words * links.size; k += blockDim.x) {
    const auto slot = shared(mine.words[exchange % 2][k / words][k % words]);
    std::uint64_t value = 0;
    const bool came = await(links.bounds, k / words, [&] {
      value = slot.load(cuda::memory_order_relaxed);
      return (value ^ stamp) >> 32 == 0;
    });
    all[k / words][k % words] = came ? static_cast<std::uint32_t>(value) : ~0U;
    // Else it would pass for new when the count comes round. The kernel's end, or a fence, orders
    // this before our next send, which the other worker awaits before it writes here again.
    slot.store(0, cuda::memory_order_relaxed);
  }
  __syncthreads();
  if (threadIdx.x == 0) mine.exchanges = exchange + 1;
}

/// One block adds the N numbers that each worker's first thread gives, in worker order. That thread
/// gets the totals.
template <int N>
__device__ __noinline__ Values<double, N> add_over_team(const Links& links,
                                                        Values<double, N> mine) {
  __shared__ Values<double, N> sent;
  __shared__ alignas(double) std::uint32_t all[kMostWorkers][2 * N];
  if (threadIdx.x == 0) sent = mine;
  __syncthreads();
  exchange_words(links, reinterpret_cast<const unsigned char*>(&sent), sizeof sent, all);
  const auto* const parts = reinterpret_cast<const Values<double, N>*>(all);
  Values<double, N> total = parts[0];
  for (int worker = 1; worker < links.size; ++worker) total = Plus{}(total, parts[worker]);
  return total;
}

}  // namespace rondo::detail::peer

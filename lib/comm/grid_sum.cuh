#pragma once

// Sums over the blocks of a cooperative grid, which every block gets with the same bits. On an H100
// they take a fifth less time than a grid's barrier and a read.
//
// A block writes its part to its own line of memory, and polls those of all. The last bit of each
// number tells a new one from the one before. That is enough if a kernel uses two `GridSum`s in
// turn: no block can then write a line again until all have read it.

#include <cuda/atomic>

#include "comm/sum.hpp"

namespace rondo::detail {

struct alignas(128) SumLine {
  std::uint64_t words[2];
  int flag;  ///< For its block to publish with a sum.
};

/// With `kPublishes`, what any thread wrote before a sum can be read by all after it.
template <int N, int kThreads, bool kPublishes>
class GridSum {
 public:
  /// `lines` has one for each of at most `kThreads` blocks. The grid must meet before the first
  /// sum.
  __device__ explicit GridSum(SumLine* lines) : lines_(lines) {
    if (threadIdx.x == 0) lines[blockIdx.x] = {};
  }

  /// From every thread. The first of each block calls `then(totals)`, and the block then meets.
  template <class Then>
  __device__ void operator()(Sums<N> sums, Then then) {
    __shared__ Sums<N> of_threads[kThreads / 32], of_blocks[kThreads / 32];
    sums = across(kThreads, sums, of_threads);
    if (gridDim.x > 1) {
      stamp_ ^= 1;
      if (threadIdx.x == 0) send(sums);
      sums = across(gridDim.x, threadIdx.x < gridDim.x ? receive() : Sums<N>{}, of_blocks);
    }
    if (threadIdx.x == 0) then(sums);
    __syncthreads();
  }

 private:
  using Word = cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device>;

  /// For the first thread, the sum of the first `count` threads' terms.
  __device__ static Sums<N> across(unsigned count, Sums<N> sums, Sums<N>* of_warps) {
    const unsigned warps = (count + 31) / 32;
    if (threadIdx.x / 32 < warps) {
      for (int step = 16; step > 0; step /= 2) {
        for (int k = 0; k < N; ++k) sums[k] += __shfl_xor_sync(0xFFFFFFFF, sums[k], step);
      }
      if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sums;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
#pragma unroll
      for (unsigned warp = 1; warp < kThreads / 32; ++warp) {
        if (warp < warps) sums = Plus{}(sums, of_warps[warp]);
      }
    }
    return sums;
  }

  __device__ void send(const Sums<N>& sums) const {
    for (int k = 0; k < N; ++k) {
      Word(lines_[blockIdx.x].words[k])
          .store((__double_as_longlong(sums[k]) & ~1LL) | stamp_,
                 kPublishes && k == 0 ? cuda::memory_order_release : cuda::memory_order_relaxed);
    }
  }

  __device__ Sums<N> receive() const {
    Sums<N> sums;
    for (bool fresh = false; !fresh;) {
      fresh = true;
      for (int k = N - 1; k >= 0; --k) {
        const std::uint64_t word = Word(lines_[threadIdx.x].words[k])
                                       .load(kPublishes && k == 0 ? cuda::memory_order_acquire
                                                                  : cuda::memory_order_relaxed);
        fresh &= (word & 1) == stamp_;
        sums[k] = __longlong_as_double(word & ~1ULL);
      }
    }
    return sums;
  }

  SumLine* lines_;
  unsigned stamp_ = 0;
};

}  // namespace rondo::detail

#pragma once

// A few threads share a row. One that is far longer than most would keep a kernel waiting, so those
// threads pass it by, and their whole block takes it afterwards.

#include <bit>

#include "rondo/comm/operators.hpp"
#include "rondo/runtime/launch.hpp"
#include "sparse/partition.hpp"

namespace rondo::detail {

inline constexpr unsigned kAllLanes = 0xFFFFFFFF;

__device__ inline bool is_long_for(int lanes, Offset length) { return length > 128 * lanes; }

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

__device__ inline unsigned or_across_lanes(unsigned bits) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(kAllLanes, bits);
#else
  return across_lanes(bits, [](unsigned a, unsigned b) { return a | b; });
#endif
}

/// Combines the values of a block of `kBlock` threads.
template <class T, class Op>
__device__ T across_block(T value, Op op) {
  constexpr int kWarps = kBlock / 32;
  __shared__ T of_warps[kWarps];
  value = across_lanes(value, op);
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  return across_lanes(of_warps[threadIdx.x % kWarps], op, kWarps);
}

/// From a whole block, which calls `body(thread)` together for each of its threads that `asks`.
template <class Body>
__device__ void for_each_asking(bool asks, Body body) {
  __shared__ unsigned asking[32];
  if (__syncthreads_or(asks) == 0) return;
  const unsigned of_warp = __ballot_sync(kAllLanes, asks);
  if (threadIdx.x % 32 == 0) asking[threadIdx.x / 32] = of_warp;
  __syncthreads();
#pragma unroll 1
  for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) {
#pragma unroll 1
    for (unsigned left = asking[warp]; left != 0; left &= left - 1)
      body(32 * warp + __ffs(left) - 1);
  }
}

}  // namespace rondo::detail

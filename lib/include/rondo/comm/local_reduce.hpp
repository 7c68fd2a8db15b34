#pragma once

// The reduction of one device's range. It writes scratch only, so it need not read a loop's latch.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/block/block_reduce.cuh>
#include <cub/device/device_reduce.cuh>
#endif

#include "rondo/comm/operators.hpp"
#include "rondo/runtime/launch.hpp"

namespace rondo::detail {

/// Room for the partial results of as many blocks as CUB may use on this device.
RONDO_API std::size_t reduce_scratch_bytes(Device device, std::size_t element_bytes);

template <class T, class Range>
struct ElementAs {
  Range range;
  RONDO_HD T operator()(std::int64_t i) const { return static_cast<T>(range[i]); }
};

#ifdef __CUDACC__

/// Block b reduces the b-th run of `each` elements, keeping their order.
template <class T, class Read, class Op>
__global__ void __launch_bounds__(kBlock)
    ordered_reduce_kernel(Read read, std::int64_t count, std::int64_t each, Op op, T identity,
                          T* out) {
  // This algorithm of CUB's combines threads in their order.
  using BlockReduce = cub::BlockReduce<T, kBlock, cub::BLOCK_REDUCE_WARP_REDUCTIONS>;
  __shared__ typename BlockReduce::TempStorage storage;
  constexpr int kRun = 4;
  const std::int64_t end = count < (blockIdx.x + 1) * each ? count : (blockIdx.x + 1) * each;
  T total = identity;
  for (std::int64_t tile = blockIdx.x * each; tile < end; tile += kBlock * kRun) {
    T mine = identity;
    const std::int64_t first = tile + threadIdx.x * kRun;
    for (std::int64_t i = first; i < first + kRun && i < end; ++i) mine = op(mine, read(i));
    const T of_tile = BlockReduce(storage).Reduce(mine, op);
    if (threadIdx.x == 0) total = op(total, of_tile);
    __syncthreads();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = total;
}

template <class T, class Read, class Op>
void reduce_in_order(Queue& queue, Read read, std::int64_t count, Op op, T identity,
                     View<std::byte> scratch, T* out) {
  constexpr std::int64_t kLeastRun = 4096;
  const auto room = static_cast<std::int64_t>(scratch.size() / sizeof(T));
  const std::int64_t blocks =
      std::clamp<std::int64_t>(count / kLeastRun, 1, std::min<std::int64_t>(room, 1024));
  T* const partials = blocks == 1 ? out : reinterpret_cast<T*>(scratch.data());
  launch_pointer(queue, {.grid = static_cast<unsigned>(blocks), .block = kBlock}, Gated::yes,
                 ordered_reduce_kernel<T, Read, Op>, read, count, (count + blocks - 1) / blocks, op,
                 identity, partials);
  if (blocks == 1) return;
  using Partials = ElementAs<T, const T*>;
  launch_pointer(queue, {.block = kBlock}, Gated::yes, ordered_reduce_kernel<T, Partials, Op>,
                 Partials{partials}, blocks, blocks, op, identity, out);
}

/// CUB has faster code for a pointer, and for its own plus.
template <class T, class Range>
auto cub_iterator(const Range& range) {
  if constexpr (std::is_convertible_v<Range, View<const T>>) {
    return View<const T>(range).data();
  } else {
    using Counter = thrust::counting_iterator<std::int64_t>;
    return thrust::transform_iterator<ElementAs<T, Range>, Counter, T, T>(Counter(0), {range});
  }
}

template <class T, class Op>
auto cub_operator(Op op) {
  if constexpr (std::is_same_v<Op, Plus> && std::is_floating_point_v<T>) {
    return cuda::std::plus<>{};
  } else {
    return op;
  }
}

#endif

template <class T, class Range, class Op>
void local_reduce(Queue& queue, const Range& range, Op op, T identity,
                  [[maybe_unused]] View<std::byte> scratch, T* out) {
  const auto count = static_cast<std::int64_t>(range.size());
  const ElementAs<T, Range> read{range};
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    if constexpr (kInOrder<Op>) {
      reduce_in_order(queue, read, count, op, identity, scratch, out);
    } else {
      call_on_stream(queue, "cub::DeviceReduce::Reduce", [&](cudaStream_t stream) {
        std::size_t bytes = scratch.size();
        return cub::DeviceReduce::Reduce(scratch.data(), bytes, cub_iterator<T>(range), out, count,
                                         cub_operator<T>(op), identity, stream);
      });
    }
    return;
  }
#endif
  submit_gated(queue, {}, [=] {
    T total = identity;
    for (std::int64_t i = 0; i < count; ++i) total = op(total, read(i));
    *out = total;
  });
}

}  // namespace rondo::detail

#pragma once

#include <cstddef>
#include <cstdint>

#include "rondo/runtime/view.hpp"

namespace rondo {

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;

  Extent() = default;
  RONDO_HD Extent(unsigned x, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  [[nodiscard]] RONDO_HD std::int64_t count() const { return std::int64_t{x} * y * z; }
};

/// How to launch a kernel. A kernel that takes it as its first argument also learns from it, on
/// either backend, which thread it is.
struct LaunchConfig {
  Extent grid{};     ///< In blocks.
  Extent cluster{};  ///< In blocks; it must divide the grid.
  Extent block{};    ///< In threads.
  std::size_t shared_bytes = 0;
  bool cooperative = false;
  int priority = 0;  ///< As in CUDA: lower is more urgent, and 0 leaves it to the queue.
  std::int64_t host_thread = 0;  ///< Set by the host backend.

  /// A grid with at least `count` threads.
  static LaunchConfig covering(std::int64_t count, unsigned threads = 256) {
    const std::int64_t blocks = count > 0 && threads > 0 ? (count + threads - 1) / threads : 1;
    return {.grid = static_cast<unsigned>(blocks < UINT32_MAX ? blocks : UINT32_MAX),
            .block = threads};
  }

  [[nodiscard]] RONDO_HD std::int64_t thread_count() const { return grid.count() * block.count(); }

  /// From 0 to `thread_count()`: x fastest within a block, then block by block.
  [[nodiscard]] RONDO_HD std::int64_t thread_rank() const {
#ifdef __CUDA_ARCH__
    const std::int64_t in_grid =
        blockIdx.x + std::int64_t{gridDim.x} * (blockIdx.y + gridDim.y * blockIdx.z);
    const unsigned in_block = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    return in_grid * (blockDim.x * blockDim.y * blockDim.z) + in_block;
#else
    return host_thread;
#endif
  }
};

}  // namespace rondo

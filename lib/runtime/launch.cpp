#include "rondo/runtime/launch.hpp"

#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {
namespace {

void check_extent(const char* name, const Extent& extent, const Extent& limit) {
  const auto check = [&](char axis, unsigned size, unsigned most) {
    if (size < 1 || size > most) {
      reject("a launch's {}.{} is {}; the limit is 1 to {}", name, axis, size, most);
    }
  };
  check('x', extent.x, limit.x);
  check('y', extent.y, limit.y);
  check('z', extent.z, limit.z);
}

}  // namespace

void check_extents(const LaunchConfig& config, const LaunchLimits& limits) {
  check_extent("grid", config.grid, limits.grid);
  check_extent("block", config.block, limits.block);
  check_extent("cluster", config.cluster, config.grid);
  if (config.block.count() > limits.threads) {
    reject("a block of {} threads is over the limit of {}", config.block.count(), limits.threads);
  }
  const Extent& grid = config.grid;
  const Extent& cluster = config.cluster;
  if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0) {
    reject("a cluster of {} x {} x {} blocks does not divide a grid of {} x {} x {}", cluster.x,
           cluster.y, cluster.z, grid.x, grid.y, grid.z);
  }
}

void check_host_launch(const LaunchConfig& config) {
  check_extents(config, {});
  const char* const feature = config.cluster.count() > 1 ? "clusters"
                              : config.shared_bytes > 0  ? "shared memory"
                              : config.cooperative       ? "cooperative launch"
                                                         : nullptr;
  if (feature != nullptr) {
    reject("the host backend runs a kernel's threads one after another, and has no {}", feature);
  }
}

void refuse_kernel_pointer() {
  reject("the host backend cannot run a __global__ function or __device__ lambda; use RONDO_HD");
}

void refuse_host_code() {
  reject("this kernel was not compiled by nvcc, so it cannot run on a GPU; put it in a .cu file");
}

}  // namespace rondo::detail

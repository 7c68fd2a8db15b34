#pragma once

#include "rondo/runtime/api.hpp"

namespace rondo {

enum class Backend { host, cuda };

/// Where work runs: a GPU by its CUDA ordinal, or the calling thread.
struct Device {
  Backend backend = Backend::host;
  int ordinal = 0;

  static Device host() { return {}; }
  static Device cuda(int ordinal = 0) { return {Backend::cuda, ordinal}; }

  [[nodiscard]] bool is_gpu() const { return backend == Backend::cuda; }
  bool operator==(const Device&) const = default;
};

/// The GPUs that this process can use: 0 also where there is no driver, or no cuda backend.
RONDO_API int gpu_count();

}  // namespace rondo

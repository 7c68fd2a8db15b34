#pragma once

// CUDA loads a file's kernels at the first launch of one, which takes up to 9 ms. Threads can do
// that side by side, while the caller's first allocation and upload are under way.

#include <thread>
#include <vector>

#include "rondo/runtime/device.hpp"

namespace rondo::detail {

struct PreloadedFile {
  /// At namespace scope, with any kernel of the file.
  explicit PreloadedFile(void (*kernel)());
};

/// A thread for each such file, the first time for a GPU whose code is loaded lazily.
std::vector<std::jthread> preload_kernels(Device device);

}  // namespace rondo::detail

#include "runtime/preload.hpp"

#include <mutex>
#include <set>

#include "runtime/cuda/check.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {
namespace {

std::vector<void (*)()>& preloaded_files() {
  static std::vector<void (*)()> kernels;
  return kernels;
}

}  // namespace

PreloadedFile::PreloadedFile(void (*kernel)()) { preloaded_files().push_back(kernel); }

// A failure here would recur, and be reported, at a launch.
std::vector<std::jthread> preload_kernels(Device device) {
  static std::mutex mutex;
  static std::set<int> done;
  const std::lock_guard lock(mutex);
  std::vector<std::jthread> threads;
  if (!loads_code_lazily() || !done.insert(device.ordinal).second) return threads;
  for (void (*const kernel)() : preloaded_files()) {
    threads.emplace_back([=] {
      const RelaxedCapture relaxed;
      cudaFuncAttributes ignored{};
      if (succeeds(cudaSetDevice(device.ordinal)))
        succeeds(cudaFuncGetAttributes(&ignored, reinterpret_cast<const void*>(kernel)));
    });
  }
  return threads;
}

}  // namespace rondo::detail

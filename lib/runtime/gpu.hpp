#pragma once

// What the runtime asks of CUDA, in terms that need no CUDA header. A build with no toolkit has no
// GPUs, and so answers all of it in no_cuda.cpp.

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "rondo/runtime/launch_config.hpp"
#include "runtime/stream.hpp"

namespace rondo::detail {

/// The defaults are what the host backend enforces.
struct LaunchLimits {
  Extent grid{2147483647, 65535, 65535};
  Extent block{1024, 1024, 64};
  unsigned threads = 1024;
};

void check_extents(const LaunchConfig& config, const LaunchLimits& limits);

using GpuId = std::array<char, 16>;

struct GpuFacts {
  std::string name;
  GpuId id{};  ///< The UUID: ordinals differ between processes.
  std::size_t memory = 0;
  int multiprocessors = 0;
  LaunchLimits limits;
  std::size_t shared_bytes = 0;  ///< The most that a block can opt in to.
  bool clusters = false;
  bool reads_pageable_memory = false;
  bool registers_host_memory = false;
  std::string pci_address;  ///< As Linux writes it.
};

/// Why `gpu_count()` is 0.
std::string why_no_gpu();
const GpuFacts& gpu_facts(int ordinal);
int current_gpu();
/// The GPU that holds this memory; nothing for the host's.
std::optional<int> gpu_holding(const void* pointer);
bool can_reach(int ordinal, int other);
/// Whether a kernel's first launch may wait for the whole GPU.
bool loads_code_lazily();
/// Empty in a build with no toolkit.
std::string cuda_version();

/// On a stream of its own if none is borrowed.
std::shared_ptr<Stream> make_cuda_stream(int ordinal, std::optional<CUstream_st*> borrowed);
/// Makes the work that `stream` is given from now on follow what the caller's stream holds.
void follow(Stream& stream, CUstream_st* callers);

/// Page-locks host memory; false where that is refused, as for read-only pages.
bool register_host_memory(const void* memory, std::size_t bytes);
void unregister_host_memory(const void* memory) noexcept;
bool is_page_locked(const void* memory);

/// Makes a device current for the life of the object. It does nothing for the host.
class DeviceGuard {
 public:
  explicit DeviceGuard(Device device);
  ~DeviceGuard();  // NOLINT(performance-trivially-destructible): only with no toolkit.
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  int before_ = -1;
};

}  // namespace rondo::detail

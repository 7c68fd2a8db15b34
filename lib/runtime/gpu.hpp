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
  /// It does so at full speed. With x86's HMM it faults, and the pages migrate.
  bool is_coherent = false;
  bool registers_host_memory = false;
  std::string pci_address;  ///< As Linux writes it.
};

/// Why `gpu_count()` is 0.
std::string why_no_gpu();
const GpuFacts& gpu_facts(int ordinal);
/// The calling thread's current GPU, if the process has a context there. Asking opens none.
std::optional<int> gpu_in_use();
/// The GPU that holds this memory; nothing for the host's. Asking opens no context.
std::optional<int> gpu_holding(const void* pointer);
bool can_reach(int ordinal, int other);
/// Whether atomics of system scope work across the link between two GPUs.
bool has_peer_atomics(int ordinal, int other);
/// Whether a kernel's first launch may wait for the whole GPU.
bool loads_code_lazily();
/// Why the driver cannot run WHILE and IF nodes; empty if it can.
std::string why_no_conditionals();
/// Of the toolkit. Empty in a build with none.
std::string cuda_version();
/// The newest CUDA that the driver knows. Empty where there is none.
std::string driver_version();

/// On a stream of its own if none is borrowed.
std::shared_ptr<Stream> make_cuda_stream(int ordinal, std::optional<CUstream_st*> borrowed);
/// Makes the work that `stream` is given from now on follow what the caller's stream holds.
void follow(Stream& stream, CUstream_st* callers);

/// Page-locks host memory; false where that is refused, as for read-only pages.
bool register_host_memory(const void* memory, std::size_t bytes);
void unregister_host_memory(const void* memory) noexcept;
bool is_page_locked(const void* memory);

/// Makes a device current for the life of the object, or for good if the one before was not in use:
/// going back would open a context there. It does nothing for the host.
class DeviceGuard {
 public:
  explicit DeviceGuard(Device device);
  ~DeviceGuard();  // NOLINT(performance-trivially-destructible): only with no toolkit.
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  [[maybe_unused]] int before_ = -1;
};

}  // namespace rondo::detail

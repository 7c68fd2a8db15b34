#include <array>
#include <map>

#include "rondo/runtime/launch.hpp"
#include "runtime/cuda/cuda_stream.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"
#include "runtime/tape.hpp"

namespace rondo::detail {
namespace {

constexpr int kPortableCluster = 8;

int blocks_at_once(const GpuFacts& gpu, const void* kernel, int threads, std::size_t shared_bytes) {
  int each = 0;
  RONDO_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor, &each, kernel, threads, shared_bytes);
  return each * gpu.multiprocessors;
}

/// The limits that depend on the kernel. They are checked first, because a launch that fails would
/// name none, and would spoil a capture.
void fit_kernel(const GpuFacts& gpu, const LaunchConfig& config, const void* kernel) {
  cudaFuncAttributes needs{};
  RONDO_CUDA(cudaFuncGetAttributes, &needs, kernel);
  const auto threads = static_cast<int>(config.block.count());
  if (threads > needs.maxThreadsPerBlock) {
    reject("a block of {} threads is over this kernel's limit of {}", threads,
           needs.maxThreadsPerBlock);
  }
  const std::size_t room = gpu.shared_bytes - needs.sharedSizeBytes;
  if (config.shared_bytes > room) {
    reject("{} bytes of dynamic shared memory are over the limit of {}", config.shared_bytes, room);
  }
  if (config.shared_bytes > static_cast<std::size_t>(needs.maxDynamicSharedSizeBytes)) {
    RONDO_CUDA(cudaFuncSetAttribute, kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
               static_cast<int>(room));
  }
  if (config.cooperative) {
    const int most = blocks_at_once(gpu, kernel, threads, config.shared_bytes);
    if (config.grid.count() > most) {
      reject("a cooperative grid of {} blocks is over the limit of {} that run at once",
             config.grid.count(), most);
    }
  }
}

void check_cluster(const GpuFacts& gpu, const LaunchConfig& config) {
  const int most = gpu.clusters ? kPortableCluster : 1;
  if (config.cluster.count() > most) {
    reject("a cluster of {} blocks is over the limit of {} on {}", config.cluster.count(), most,
           gpu.name);
  }
}

void check_priority(int priority) {
  int low = 0;
  int high = 0;
  RONDO_CUDA(cudaDeviceGetStreamPriorityRange, &low, &high);
  if (priority < high || priority > low) {
    reject("a launch's priority is {}; the limit is {} to {}", priority, high, low);
  }
}

/// Code for an older GPU, which a newer one may be running, does not wait for its predecessor.
bool can_start_early(const void* kernel) {
  cudaFuncAttributes facts{};
  RONDO_CUDA(cudaFuncGetAttributes, &facts, kernel);
  return facts.ptxVersion >= 90;
}

dim3 as_dim3(const Extent& extent) { return {extent.x, extent.y, extent.z}; }

void launch_later(Tape& tape, const LaunchConfig& config, const void* kernel, void** arguments,
                  const std::size_t* sizes, Gated gated) {
  std::vector<std::string> copies;
  for (std::size_t k = 0; arguments[k] != nullptr; ++k)
    copies.emplace_back(static_cast<const char*>(arguments[k]), sizes[k]);
  tape.add([config, kernel, gated, copies = std::move(copies)](Queue& queue) mutable {
    std::vector<void*> pointers(copies.size() + 1);
    for (std::size_t k = 0; k < copies.size(); ++k) pointers[k] = copies[k].data();
    launch_on_gpu(queue, config, kernel, pointers.data(), nullptr, gated);
  });
}

}  // namespace

int resident_blocks(const Queue& queue, const void* kernel) {
  thread_local std::map<std::pair<int, const void*>, int> known;
  const Stream& stream = *stream_of(queue);
  int& blocks = known[{stream.device.ordinal, kernel}];
  if (blocks == 0) {
    const DeviceGuard guard(stream.device);
    blocks = blocks_at_once(gpu_facts(stream.device.ordinal), kernel, kBlock, 0);
  }
  return blocks;
}

void call_on_stream(Queue& queue, const char* name, const std::function<int(CUstream_st*)>& call) {
  const DeviceGuard guard(queue.device());
  check_cuda(static_cast<cudaError_t>(call(on_gpu(*stream_of(queue)).current())), name);
}

void launch_on_gpu(Queue& queue, const LaunchConfig& config, const void* kernel, void** arguments,
                   const std::size_t* sizes, Gated gated) {
  CudaStream& stream = on_gpu(*stream_of(queue));
  if (stream.tape != nullptr)
    return launch_later(*stream.tape, config, kernel, arguments, sizes, gated);
  const DeviceGuard guard(stream.device);
  const GpuFacts& gpu = gpu_facts(stream.device.ordinal);
  check_extents(config, gpu.limits);
  // The runtime's own kernels always fit a block of kBlock threads.
  if (gated == Gated::no || config.block.count() > kBlock || config.shared_bytes > 0 ||
      config.cooperative) {
    fit_kernel(gpu, config, kernel);
  }

  std::array<cudaLaunchAttribute, 4> attributes{};
  unsigned count = 0;
  const auto add = [&](cudaLaunchAttributeID id) -> cudaLaunchAttributeValue& {
    attributes.at(count).id = id;
    return attributes.at(count++).val;
  };
  if (config.cluster.count() > 1) {
    check_cluster(gpu, config);
    add(cudaLaunchAttributeClusterDimension).clusterDim = {config.cluster.x, config.cluster.y,
                                                           config.cluster.z};
  }
  if (config.cooperative) add(cudaLaunchAttributeCooperative).cooperative = 1;
  if (config.priority != 0) {
    check_priority(config.priority);
    add(cudaLaunchAttributePriority).priority = config.priority;
  }
  if (gated == Gated::early && stream.recording != nullptr && can_start_early(kernel)) {
    add(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed =
        1;
  }

  const cudaLaunchConfig_t launch{
      as_dim3(config.grid), as_dim3(config.block),
      config.shared_bytes,  gated == Gated::no ? stream.latched_native() : stream.current(),
      attributes.data(),    count};
  ++stream.stats->kernels;
  check_cuda(cudaLaunchKernelExC(&launch, kernel, arguments), "a kernel's launch");
}

}  // namespace rondo::detail

#include "runtime/cuda/cuda_stream.hpp"

#include <algorithm>
#include <cstdint>
#include <memory_resource>
#include <mutex>

#include "runtime/deferred_free.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {
namespace {

OwnedEvent create_event() {
  cudaEvent_t event = nullptr;
  RONDO_CUDA(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
  return OwnedEvent(event);
}

bool finished(cudaError_t code) {
  if (code == cudaErrorNotReady) return false;
  check_cuda(code, "work on the GPU");
  return true;
}

std::optional<unsigned long long> capture_of(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  unsigned long long id = 0;
  RONDO_CUDA(cudaStreamGetCaptureInfo, stream, &status, &id);
  return status == cudaStreamCaptureStatusNone ? std::nullopt : std::optional(id);
}

class CudaMarker : public Marker {
 public:
  void place(Stream& stream) override {
    const DeviceGuard guard(stream.device);
    RONDO_CUDA(cudaEventRecord, event_.get(), on_gpu(stream).current());
  }
  bool passed() override {
    const RelaxedCapture relaxed;
    return finished(cudaEventQuery(event_.get()));
  }

 private:
  OwnedEvent event_ = create_event();
};

class PageLocked : public std::pmr::memory_resource {
  void* do_allocate(std::size_t bytes, std::size_t) override {
    void* memory = nullptr;
    if (!succeeds(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped))) {
      fail(ErrorKind::out_of_memory, "the host cannot page-lock {} bytes more", bytes);
    }
    return memory;
  }
  void do_deallocate(void* memory, std::size_t, std::size_t) override {
    const RelaxedCapture relaxed;
    succeeds(cudaFreeHost(memory));
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

/// Taking and freeing pinned memory can wait for the whole device, where another worker's kernel
/// may be waiting for this one. So small blocks come from a slab that is never given back.
class PinnedHeap {
 public:
  static PinnedHeap& shared() {
    static auto* const heap = new PinnedHeap;
    return *heap;
  }

  std::shared_ptr<void> allocate(std::size_t bytes) {
    if (bytes > kSmall) {
      const auto free = [this, bytes](void* at) { pages_.deallocate(at, bytes); };
      return {pages_.allocate(bytes), [free](void* at) { defer_free({at, free}); }};
    }
    const std::lock_guard lock(mutex_);
    return {small_.allocate(bytes, kAlignment), [this, bytes](void* at) {
              const std::lock_guard again(mutex_);
              small_.deallocate(at, bytes, kAlignment);
            }};
  }

 private:
  static constexpr std::size_t kSmall = 4096;
  static constexpr std::size_t kAlignment = 64;
  static constexpr std::size_t kSlab = std::size_t{1} << 20;

  std::mutex mutex_;
  PageLocked pages_;
  std::pmr::monotonic_buffer_resource slabs_{kSlab, &pages_};
  std::pmr::unsynchronized_pool_resource small_{{.largest_required_pool_block = kSmall}, &slabs_};
};

}  // namespace

OwnedStream create_stream(Priority priority) {
  int low = 0;
  int high = 0;
  RONDO_CUDA(cudaDeviceGetStreamPriorityRange, &low, &high);
  cudaStream_t stream = nullptr;
  RONDO_CUDA(cudaStreamCreateWithPriority, &stream, cudaStreamNonBlocking,
             priority == Priority::high ? std::max(high, low - 1) : low);
  return OwnedStream(stream);
}

CudaStream::CudaStream(int ordinal, std::optional<cudaStream_t> borrowed, Priority priority)
    : Stream(Device::cuda(ordinal)),
      owned_(borrowed ? nullptr : create_stream(priority)),
      base_(borrowed.value_or(owned_.get())),
      event_(create_event()) {}

// A pool of its own: in a shared one, reuse would make one worker's stream wait for another's.
cudaMemPool_t CudaStream::pool() {
  if (pool_) return pool_.get();
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device.ordinal};
  cudaMemPool_t pool = nullptr;
  RONDO_CUDA(cudaMemPoolCreate, &pool, &properties);
  pool_.reset(pool, CudaDeleter<cudaMemPoolDestroy>());
  std::uint64_t keep_all = UINT64_MAX;
  RONDO_CUDA(cudaMemPoolSetAttribute, pool, cudaMemPoolAttrReleaseThreshold, &keep_all);
  return pool;
}

void* CudaStream::allocate(std::size_t bytes) {
  // A graph may be launched on another stream, and so must not get a block that this one still
  // uses.
  if (void* const spare = recording == nullptr ? cache_.take(bytes) : nullptr) return spare;
  const DeviceGuard guard(device);
  const RelaxedCapture relaxed;
  // In a recording, this stream would make it a node of the graph.
  const OwnedStream aside = recording != nullptr ? create_stream(Priority::low) : nullptr;
  void* memory = nullptr;
  const cudaError_t code =
      cudaMallocFromPoolAsync(&memory, bytes, pool(), aside ? aside.get() : base_);
  if (code == cudaErrorMemoryAllocation && !succeeds(code)) {
    const std::vector<void*> spare = aside ? std::vector<void*>() : cache_.drain();
    free_blocks(spare);
    return spare.empty() ? nullptr : allocate(bytes);
  }
  check_cuda(code, "cudaMallocFromPoolAsync");
  if (aside) RONDO_CUDA(cudaStreamSynchronize, aside.get());
  cache_.note(memory, bytes);
  return memory;
}

void CudaStream::release(void* memory) noexcept { free_blocks(cache_.put(memory)); }

void CudaStream::free_blocks(const std::vector<void*>& blocks) noexcept {
  if (blocks.empty()) return;
  const DeviceGuard guard(device);
  const RelaxedCapture relaxed;
  for (void* const block : blocks) succeeds(cudaFreeAsync(block, base_));
}

std::shared_ptr<void> CudaStream::allocate_pinned(std::size_t bytes) {
  const DeviceGuard guard(device);
  return PinnedHeap::shared().allocate(bytes);
}

std::size_t CudaStream::free_memory() {
  const DeviceGuard guard(device);
  std::size_t free = 0;
  std::size_t total = 0;
  RONDO_CUDA(cudaMemGetInfo, &free, &total);
  std::uint64_t reserved = 0;
  std::uint64_t used = 0;
  RONDO_CUDA(cudaMemPoolGetAttribute, pool(), cudaMemPoolAttrReservedMemCurrent, &reserved);
  RONDO_CUDA(cudaMemPoolGetAttribute, pool(), cudaMemPoolAttrUsedMemCurrent, &used);
  return free + reserved - used;
}

void CudaStream::copy(void* to, const void* from, std::size_t bytes) {
  const DeviceGuard guard(device);
  const auto pageable = [](const void* at) { return !gpu_holding(at) && !is_page_locked(at); };
  if (recording != nullptr && (pageable(to) || pageable(from))) {
    refuse_in_recording(*this, "a copy of pageable host memory (use a Pinned)");
  }
  RONDO_CUDA(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, latched_native());
}

void CudaStream::fill(void* to, int byte, std::size_t bytes) {
  const DeviceGuard guard(device);
  RONDO_CUDA(cudaMemsetAsync, to, byte, bytes, latched_native());
}

bool CudaStream::idle() {
  const DeviceGuard guard(device);
  return finished(cudaStreamQuery(base_));
}

std::unique_ptr<Marker> CudaStream::make_marker() {
  const DeviceGuard guard(device);
  return std::make_unique<CudaMarker>();
}

void CudaStream::order(cudaStream_t earlier, cudaStream_t later) {
  const DeviceGuard guard(device);
  RONDO_CUDA(cudaEventRecord, event_.get(), earlier);
  RONDO_CUDA(cudaStreamWaitEvent, later, event_.get(), 0);
}

std::shared_ptr<Stream> CudaStream::fork() {
  const DeviceGuard guard(device);
  cudaStream_t trunk = unlatched_native();
  // A joined fork stays in its capture until that ends, and a loop's body is another capture.
  const auto spare = std::ranges::find_if(spare_forks_, [&](const auto& joined) {
    const auto capture = capture_of(joined->base_);
    return !capture || capture == capture_of(trunk);
  });
  std::shared_ptr<CudaStream> branch;
  if (spare == spare_forks_.end()) {
    branch = std::make_shared<CudaStream>(device.ordinal, std::nullopt, Priority::low);
  } else {
    branch = std::move(*spare);
    spare_forks_.erase(spare);
  }
  branch->inherit(*this);
  branch->pool_ = pool_;
  order(trunk, branch->base_);
  return branch;
}

void CudaStream::join(const std::shared_ptr<Stream>& branch) {
  branch->recording = nullptr;
  const Scoped until_joined(branch->recording, recording);
  order(branch->unlatched_native(), unlatched_native());
  spare_forks_.push_back(std::static_pointer_cast<CudaStream>(branch));
}

std::shared_ptr<Stream> make_cuda_stream(int ordinal, std::optional<cudaStream_t> borrowed) {
  gpu_facts(ordinal);  // Says so if there is no such GPU.
  const DeviceGuard guard(Device::cuda(ordinal));
  auto stream = std::make_shared<CudaStream>(ordinal, borrowed, Priority::high);
  stream->pool();
  PinnedHeap::shared();
  return stream;
}

void follow(Stream& stream, cudaStream_t callers) {
  const DeviceGuard guard(stream.device);
  if (finished(cudaStreamQuery(callers))) return;  // Asking takes less time than an event.

  on_gpu(stream).order(callers, on_gpu(stream).current());
}

}  // namespace rondo::detail

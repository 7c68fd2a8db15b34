#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "runtime/block_cache.hpp"
#include "runtime/cuda/check.hpp"
#include "runtime/stream.hpp"

namespace rondo::detail {

template <auto Destroy>
struct CudaDeleter {
  void operator()(auto* handle) const { succeeds(Destroy(handle)); }
};
template <class Handle, auto Destroy>
using CudaOwner = std::unique_ptr<std::remove_pointer_t<Handle>, CudaDeleter<Destroy>>;
using OwnedStream = CudaOwner<cudaStream_t, cudaStreamDestroy>;
using OwnedEvent = CudaOwner<cudaEvent_t, cudaEventDestroy>;

enum class Priority { low, high };
OwnedStream create_stream(Priority priority);

class CudaStream : public Stream {
 public:
  CudaStream(int ordinal, std::optional<cudaStream_t> borrowed, Priority priority);
  ~CudaStream() override { free_blocks(cache_.drain()); }
  CudaStream(const CudaStream&) = delete;
  CudaStream& operator=(const CudaStream&) = delete;

  void* allocate(std::size_t bytes) override;
  void release(void* memory) noexcept override;
  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override;
  std::size_t free_memory() override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  void fill(void* to, int byte, std::size_t bytes) override;
  bool idle() override;
  std::unique_ptr<Marker> make_marker() override;
  std::shared_ptr<Stream> fork() override;
  void join(const std::shared_ptr<Stream>& branch) override;

  // In capture.cpp.
  std::shared_ptr<Recording> record(const std::function<void()>& work) override;
  void embed(const Recording& child) override;
  void record_while(const int* go, const std::function<void(ConditionHandle)>& before,
                    const std::function<void(ConditionHandle)>& body) override;
  cudaStream_t latched_native() override;
  cudaStream_t unlatched_native() override;

  /// Where work goes now: the stream itself, or one that records a conditional node's body.
  [[nodiscard]] cudaStream_t current() const {
    return bodies_.empty() ? base_ : bodies_.back().stream.get();
  }
  /// Makes `later` wait for what `earlier` holds now.
  void order(cudaStream_t earlier, cudaStream_t later);
  /// The pool that `allocate` draws on.
  cudaMemPool_t pool();

 private:
  struct Body {
    OwnedStream stream;
    cudaGraphNode_t node;  ///< Null for the stand-in of a stream that cannot be captured.
    bool is_if;
  };

  void open_body(cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type);
  void free_blocks(const std::vector<void*>& blocks) noexcept;
  cudaError_t end_body();
  void close_body();

  OwnedStream owned_;
  cudaStream_t base_;
  OwnedEvent event_;
  std::shared_ptr<CUmemPoolHandle_st> pool_;
  BlockCache cache_;
  std::vector<Body> bodies_;
  std::vector<std::shared_ptr<CudaStream>> spare_forks_;
};

inline CudaStream& on_gpu(Stream& stream) { return static_cast<CudaStream&>(stream); }

/// Sets an IF node's condition to `*flag`.
void launch_set_condition(cudaStream_t stream, cudaGraphConditionalHandle handle, const int* flag);
void launch_nothing(cudaStream_t stream);

}  // namespace rondo::detail

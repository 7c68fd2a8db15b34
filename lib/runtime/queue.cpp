#include "rondo/runtime/queue.hpp"

#include <cstring>
#include <utility>

#include "rondo/runtime/graph.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"
#include "runtime/stream.hpp"
#include "runtime/tape.hpp"
#include "runtime/wait.hpp"

namespace rondo {

using detail::stream_of;

Queue::Queue(Device device)
    : stream_(device.is_gpu() ? detail::make_cuda_stream(device.ordinal, std::nullopt)
                              : detail::make_host_stream()) {}

Queue::Queue(Device device, CUstream_st* stream) {
  if (!device.is_gpu()) reject("a queue on the host has no CUDA stream");
  stream_ = detail::make_cuda_stream(device.ordinal, stream);
}

Queue::Queue(std::shared_ptr<detail::Stream> stream, std::shared_ptr<detail::Stream> parent)
    : stream_(std::move(stream)), parent_(std::move(parent)) {}

Queue::~Queue() {
  if (!parent_) return;
  --parent_->open_forks;
  try {
    parent_->join(stream_);
  } catch (const Error&) {
    // The recording or the device has failed, and the parent's next call will say so.
  }
}

Device Queue::device() const { return stream_of(*this)->device; }

bool Queue::recording() const { return stream_of(*this)->recording != nullptr; }

CUstream_st* Queue::native() { return stream_of(*this)->latched_native(); }

void Queue::synchronize() {
  detail::Stream& stream = *stream_of(*this);
  refuse_in_recording(stream, "synchronize");
  detail::wait_until("the device", [&] { return stream.idle(); });
}

Queue Queue::fork() {
  Queue branch(stream_of(*this)->fork(), stream_);
  ++stream_->open_forks;
  return branch;
}

void Queue::join(Queue& branch) {
  if (branch.parent_ != stream_of(*this)) reject("a queue joins only its own forks, each once");
  --stream_->open_forks;
  branch.parent_.reset();
  stream_->join(std::exchange(branch.stream_, nullptr));
}

void Queue::embed(const Graph& child) {
  detail::Stream& stream = *stream_of(*this);
  const detail::Recording& inner = *child.recording_;
  if (stream.recording == nullptr) reject("embed needs a capture; launch a GraphExec instead");
  if (inner.device != stream.device) reject("a child graph must be of its parent's device");
  if (inner.has_conditional) {
    reject("a graph that holds a loop cannot be a child graph; run the loop in this capture");
  }
  if (inner.needs_host && (stream.while_depth > 0 || stream.gate.latch != nullptr)) {
    reject("this child graph communicates in a way that a loop's body cannot hold");
  }
  stream.embed(inner);
  stream.recording->needs_host |= inner.needs_host;
  stream.recording->needs_relay |= inner.needs_relay;
  stream.recording->kept.push_back(child.recording_);
}

void Queue::keep_alive(std::shared_ptr<void> storage) {
  if (recording()) stream_->recording->kept.push_back(std::move(storage));
}

void Queue::copy_bytes(void* to, std::size_t to_count, const void* from, std::size_t from_count,
                       std::size_t element_bytes) {
  if (to_count != from_count) reject("cannot copy {} elements into {}", from_count, to_count);
  if (to_count == 0 || to == from) return;
  const auto copy = [=](Queue& on) { stream_of(on)->copy(to, from, to_count * element_bytes); };
  detail::Tape* const tape = detail::tape_of(*this);
  tape != nullptr ? tape->add(copy) : copy(*this);
}

void Queue::fill_bytes(void* to, int byte, std::size_t bytes) {
  if (bytes == 0) return;
  const auto fill = [=](Queue& on) { stream_of(on)->fill(to, byte, bytes); };
  detail::Tape* const tape = detail::tape_of(*this);
  tape != nullptr ? tape->add(fill) : fill(*this);
}

void Queue::read_bytes(void* to, const void* from, std::size_t bytes) {
  refuse_in_recording(*stream_of(*this), "read");
  constexpr std::size_t kShort = 256;
  if (bytes > 0 && bytes <= kShort) {  // One wait in place of two: 11 us, not 19.
    if (!stream_->staging) stream_->staging = stream_->allocate_pinned(kShort);
    stream_->copy(stream_->staging.get(), from, bytes);
    synchronize();
    std::memcpy(to, stream_->staging.get(), bytes);
    return;
  }
  synchronize();  // First, because a copy to pageable memory waits where nothing can end the wait.
  if (bytes == 0) return;
  stream_->copy(to, from, bytes);
  synchronize();
}

namespace detail {

const std::shared_ptr<Stream>& stream_of(const Queue& queue) {
  if (!queue.stream_) reject("this queue has been joined, or moved from");
  if (queue.parent_ && queue.parent_->failed_captures != queue.stream_->forked_after) {
    reject("this fork's capture has ended, so it takes no more work");
  }
  return queue.stream_;
}

Gate gate_of(const Queue& queue) { return stream_of(queue)->gate; }

void only_if(Queue& queue, const int* flag, const std::function<void()>& work) {
  const Scoped condition(stream_of(queue)->gate.condition, flag);
  work();
}

void refuse_in_recording(const Stream& stream, const char* operation) {
  if (stream.recording != nullptr) {
    reject("{} cannot be captured in a graph; do it before the capture or after the launch",
           operation);
  }
}

}  // namespace detail
}  // namespace rondo

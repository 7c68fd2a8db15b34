#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "rondo/runtime/buffer.hpp"
#include "rondo/runtime/launch_config.hpp"
#include "rondo/runtime/queue.hpp"

namespace rondo::detail {

class Marker;
class Tape;
struct Recording;

/// The device memory that one queue and its forks hold, and what they have enqueued.
struct QueueStats {
  std::atomic<std::size_t> bytes = 0;
  std::atomic<std::size_t> peak = 0;
  std::atomic<std::size_t> allocations = 0;
  std::atomic<std::int64_t> kernels = 0;
  std::atomic<std::int64_t> sums_in_kernels = 0;  ///< Over the team, past its communicator.
  /// Follows the last launch of a graph that `needs_host`, until that is known to have run.
  std::shared_ptr<Marker> graph_with_messages;
  /// Tests lower it to run out of memory.
  std::size_t limit = std::numeric_limits<std::size_t>::max();
};

/// A point in a stream's work.
class Marker {
 public:
  virtual ~Marker() = default;
  virtual void place(Stream& stream) = 0;
  virtual bool passed() = 0;
};

class Executable {
 public:
  virtual ~Executable() = default;
  /// False, with nothing changed, if the recording has another shape.
  virtual bool update(const Recording& recording) = 0;
  virtual void launch(Stream& stream) = 0;
};

struct Recording {
  virtual ~Recording() = default;
  [[nodiscard]] virtual std::unique_ptr<Executable> instantiate() const = 0;

  Device device;
  /// What the recorded work needs, and so lives as long as the graph.
  std::vector<std::shared_ptr<void>> kept;
  /// By size, the scratch that was released in the recording, which later work in it may take.
  std::multimap<std::size_t, DeviceMemory> spare;
  /// Such a graph cannot be a child, and has one instantiation at a time.
  bool has_conditional = false;
  bool instantiated = false;
  /// It holds communication that a conditional node refuses.
  bool needs_host = false;
  /// Its kernels wait for the host to relay messages, so the thread that launches it must not go on
  /// to a call that could wait for them.
  bool needs_relay = false;
};

/// Names a conditional node to the kernels that decide it.
using ConditionHandle = unsigned long long;

/// What a backend does for a `Queue`.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  explicit Stream(Device device) : device(device) {}
  virtual ~Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Null if the device is out of memory. It may be called during a recording.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual std::shared_ptr<void> allocate_pinned(std::size_t bytes) = 0;
  virtual std::size_t free_memory() = 0;

  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void fill(void* to, int byte, std::size_t bytes) = 0;
  virtual bool idle() = 0;
  virtual std::unique_ptr<Marker> make_marker() = 0;

  virtual std::shared_ptr<Stream> fork() = 0;
  virtual void join(const std::shared_ptr<Stream>& branch) = 0;

  virtual std::shared_ptr<Recording> record(const std::function<void()>& work) = 0;
  virtual void embed(const Recording& child) = 0;
  /// Records a WHILE node, which runs while `*go`. `before` and `body` must each end by setting
  /// that flag and, on a GPU, the condition.
  virtual void record_while(const int* go, const std::function<void(ConditionHandle)>& before,
                            const std::function<void(ConditionHandle)>& body) = 0;

  /// The stream for work that does not read the latch: under one, the body of an IF node.
  virtual CUstream_st* latched_native() = 0;
  /// Ends that IF node, and returns the stream for work that must run whatever the latch says.
  virtual CUstream_st* unlatched_native() = 0;

  const Device device;
  std::shared_ptr<QueueStats> stats = std::make_shared<QueueStats>();
  std::shared_ptr<void> staging;   ///< Pinned, for short reads.
  Pinned<std::int64_t> questions;  ///< See ask.hpp.
  Recording* recording = nullptr;
  Tape* tape = nullptr;  ///< See tape.hpp.
  /// A `Buffer` may be allocated in the recording, which must not fork, and its graph is launched
  /// on this stream. Once released, the memory is that graph's.
  bool lends_scratch = false;
  Gate gate;
  bool outputs_are_scratch = false;
  int while_depth = 0;
  int open_forks = 0;
  bool is_fork = false;
  /// A fork that outlives its capture fails it, and is of no use from then on.
  std::uint64_t failed_captures = 0;
  /// That count of its parent's, when a fork was made.
  std::uint64_t forked_after = 0;
  /// A flag on the device that a transport sets when it gives up; it ends every loop.
  const int* fault = nullptr;

 protected:
  /// Lets a fork go on where `parent` is.
  void inherit(const Stream& parent) {
    stats = parent.stats;
    recording = parent.recording;
    gate = parent.gate;
    while_depth = parent.while_depth;
    fault = parent.fault;
    is_fork = true;
    forked_after = parent.failed_captures;
  }
};

/// Gives a variable a value for the life of the object.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, std::type_identity_t<T> value)
      : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  ~Scoped() { variable_ = std::move(before_); }
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;

 private:
  T& variable_;
  T before_;
};

std::shared_ptr<Stream> make_host_stream();

/// Throws, naming `operation`, if the stream is recording.
void refuse_in_recording(const Stream& stream, const char* operation);

/// Device memory that the graph under construction owns.
void* allocate_for_graph(Stream& stream, std::size_t bytes);

}  // namespace rondo::detail

// The host backend does its work at once, on the calling thread, or records it as closures. It
// refuses what CUDA refuses, so that tests without a GPU find what would break a graph.

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <string>

#include "runtime/fail.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/stream.hpp"
#include "runtime/tape.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

constexpr std::align_val_t kAlignment{256};

/// The blocks that stand for device memory and pinned memory; all else counts as pageable.
class Blocks {
 public:
  static Blocks& all() {
    static auto* const blocks = new Blocks;  // Buffers may be released during exit.
    return *blocks;
  }

  void* allocate(std::size_t bytes) {
    void* const memory = operator new(bytes, kAlignment, std::nothrow);
    const std::lock_guard lock(mutex_);
    if (memory != nullptr) sizes_[static_cast<const char*>(memory)] = bytes;
    return memory;
  }

  void release(void* memory) {
    const std::lock_guard lock(mutex_);
    sizes_.erase(static_cast<const char*>(memory));
    operator delete(memory, kAlignment);
  }

  bool hold(const void* pointer) {
    const auto* const at = static_cast<const char*>(pointer);
    const std::lock_guard lock(mutex_);
    auto block = sizes_.upper_bound(at);
    if (block == sizes_.begin()) return false;
    --block;
    return std::less{}(at, block->first + block->second);
  }

 private:
  std::mutex mutex_;
  std::map<const char*, std::size_t> sizes_;
};

using Tasks = std::vector<std::function<void()>>;

void run(const std::function<void()>& task) {
  pulse();
  task();
}

void run(const Tasks& tasks) {
  for (const auto& task : tasks) run(task);
}

struct HostRecording : Recording {
  [[nodiscard]] std::unique_ptr<Executable> instantiate() const override;

  Tasks tasks;
  /// A letter a node. Graphs of one shape can update each other.
  std::string shape;
};

const HostRecording& on_host(const Recording& recording) {
  return static_cast<const HostRecording&>(recording);
}

class HostExecutable : public Executable {
 public:
  explicit HostExecutable(const HostRecording& recording) : recording_(&recording) {}

  bool update(const Recording& recording) override {
    if (on_host(recording).shape != recording_->shape) return false;
    recording_ = &on_host(recording);
    return true;
  }
  void launch(Stream&) override { run(recording_->tasks); }

 private:
  const HostRecording* recording_;
};

std::unique_ptr<Executable> HostRecording::instantiate() const {
  return std::make_unique<HostExecutable>(*this);
}

class HostMarker : public Marker {
 public:
  void place(Stream&) override {}
  bool passed() override { return true; }
};

class HostStream : public Stream {
 public:
  HostStream() : Stream(Device::host()) {}

  void submit(char kind, std::function<void()> task) {
    if (recording == nullptr) return run(task);
    shape() += kind;
    tasks_->push_back(std::move(task));
  }

  void* allocate(std::size_t bytes) override { return Blocks::all().allocate(bytes); }
  void release(void* memory) noexcept override { Blocks::all().release(memory); }

  std::shared_ptr<void> allocate_pinned(std::size_t bytes) override {
    void* const memory = allocate(bytes);
    if (memory == nullptr)
      fail(ErrorKind::out_of_memory, "the host has no {} bytes to spare", bytes);
    return {memory, [](void* block) { Blocks::all().release(block); }};
  }

  std::size_t free_memory() override {
    return static_cast<std::size_t>(std::max(host_memory().available, 0.0));
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (recording != nullptr && !(Blocks::all().hold(to) && Blocks::all().hold(from))) {
      refuse_in_recording(*this, "a copy of pageable host memory (use a Pinned)");
    }
    submit_latched('c', [=] { std::memmove(to, from, bytes); });
  }

  void fill(void* to, int byte, std::size_t bytes) override {
    submit_latched('m', [=] { std::memset(to, byte, bytes); });
  }

  bool idle() override { return true; }
  std::unique_ptr<Marker> make_marker() override { return std::make_unique<HostMarker>(); }

  std::shared_ptr<Stream> fork() override {
    auto branch = std::make_shared<HostStream>();
    branch->inherit(*this);
    branch->tasks_ = tasks_;
    if (recording != nullptr) shape() += '<';
    return branch;
  }

  void join(const std::shared_ptr<Stream>& branch) override {
    branch->recording = nullptr;
    if (recording != nullptr) shape() += '>';
  }

  std::shared_ptr<Recording> record(const std::function<void()>& work) override {
    auto result = std::make_shared<HostRecording>();
    const Scoped into(recording, result.get());
    const Scoped tasks(tasks_, &result->tasks);
    work();
    return result;
  }

  void embed(const Recording& child) override {
    submit_latched('g', [tasks = &on_host(child).tasks] { run(*tasks); });
    shape() += '[' + on_host(child).shape + ']';
  }

  void record_while(const int* go, const std::function<void(ConditionHandle)>& before,
                    const std::function<void(ConditionHandle)>& body) override {
    before(0);
    Tasks trip;
    {
      const Scoped tasks(tasks_, &trip);
      shape() += '(';
      body(0);
    }
    submit(')', [go, trip = std::move(trip)] {
      while (*go != 0) run(trip);
    });
  }

  CUstream_st* latched_native() override { return nullptr; }
  CUstream_st* unlatched_native() override { return nullptr; }

 private:
  std::string& shape() { return static_cast<HostRecording*>(recording)->shape; }

  template <class Task>
  void submit_latched(char kind, Task task) {
    submit(kind, [latch = Gate{gate.latch}, task] {
      if (latch.open()) task();
    });
  }

  Tasks* tasks_ = nullptr;
};

}  // namespace

std::shared_ptr<Stream> make_host_stream() { return std::make_shared<HostStream>(); }

void submit_host(Queue& queue, std::function<void()> task) {
  if (Tape* const tape = tape_of(queue))
    return tape->add([task = std::move(task)](Queue& on) { submit_host(on, task); });
  ++stream_of(queue)->stats->kernels;
  static_cast<HostStream&>(*stream_of(queue)).submit('k', std::move(task));
}

}  // namespace rondo::detail

#include "rondo/runtime/graph.hpp"

#include <utility>

#include "runtime/deferred_free.hpp"
#include "runtime/fail.hpp"
#include "runtime/stream.hpp"
#include "runtime/wait.hpp"

namespace rondo {

Graph capture(Queue& queue, const std::function<void(Queue&)>& work) {
  detail::Stream& stream = *detail::stream_of(queue);
  refuse_in_recording(stream, "another capture");
  if (stream.open_forks > 0) reject("join a queue's forks before capturing it");
  try {
    return Graph(stream.record([&] {
      work(queue);
      if (stream.open_forks > 0) reject("a fork was not joined before the end of its capture");
    }));
  } catch (...) {
    ++stream.failed_captures;
    throw;
  }
}

struct GraphExec::Instance {
  explicit Instance(const std::shared_ptr<detail::Recording>& recording)
      : origin(recording), current(recording), executable(recording->instantiate()) {
    origin->instantiated = true;
  }
  ~Instance() {
    try {
      finish();
    } catch (const Error&) {
      // The device has failed, and runs nothing more.
    }
    origin->instantiated = false;
  }
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  /// Waits for the launches that may still use what `current` keeps alive.
  void finish() {
    if (!last_launch) return;
    detail::wait_until("a graph's last launch", [&] { return last_launch->passed(); });
  }

  std::shared_ptr<detail::Recording> origin;
  std::shared_ptr<detail::Recording> current;
  std::unique_ptr<detail::Executable> executable;
  std::shared_ptr<detail::Marker> last_launch;
};

GraphExec::GraphExec() = default;
GraphExec::GraphExec(const Graph& graph) { update(graph); }
GraphExec::~GraphExec() { detail::defer_free(std::move(instance_)); }
GraphExec::GraphExec(GraphExec&&) noexcept = default;

GraphExec& GraphExec::operator=(GraphExec&& other) noexcept {
  detail::defer_free(std::exchange(instance_, std::move(other.instance_)));
  updates_ = other.updates_;
  instantiations_ = other.instantiations_;
  return *this;
}

bool GraphExec::empty() const { return !instance_; }

void GraphExec::update(const Graph& graph) {
  const std::shared_ptr<detail::Recording>& recording = graph.recording_;
  if (instance_ && instance_->current->device == recording->device) {
    instance_->finish();
    if (instance_->executable->update(*recording)) {
      instance_->current = recording;
      ++updates_;
      return;
    }
  }
  if (recording->has_conditional && recording->instantiated) {
    reject("a graph that holds a loop has one GraphExec at a time; capture it again");
  }
  detail::defer_free(std::exchange(instance_, std::make_unique<Instance>(recording)));
  ++instantiations_;
}

void GraphExec::launch(Queue& queue) {
  detail::Stream& stream = *detail::stream_of(queue);
  if (!instance_) reject("this GraphExec holds no graph yet");
  refuse_in_recording(stream, "launching a GraphExec (use Queue::embed)");
  if (instance_->current->device != stream.device) {
    reject("a graph is launched on the device for which it was captured");
  }
  instance_->executable->launch(stream);
  if (instance_->current->kept.empty()) return;
  if (!instance_->last_launch) instance_->last_launch = stream.make_marker();
  instance_->last_launch->place(stream);
  if (instance_->current->needs_host) stream.stats->graph_with_messages = instance_->last_launch;
  if (instance_->current->needs_relay) instance_->finish();
}

}  // namespace rondo

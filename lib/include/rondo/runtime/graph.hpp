#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "rondo/runtime/queue.hpp"

namespace rondo {
namespace detail {
class Executable;
class Marker;
struct Recording;
}  // namespace detail

/// Recorded work, which `GraphExec` makes launchable. Copies share the recording.
class Graph {
 private:
  friend Graph capture(Queue& queue, const std::function<void(Queue&)>& work);
  friend class GraphExec;
  friend class Loop;
  friend class Queue;
  explicit Graph(std::shared_ptr<detail::Recording> recording) : recording_(std::move(recording)) {}

  std::shared_ptr<detail::Recording> recording_;
};

/// Records what `work` enqueues, and runs none of it. `work` may not allocate, wait or read. If it
/// throws, so does this, and the queue is as it was.
[[nodiscard]] RONDO_API Graph capture(Queue& queue, const std::function<void(Queue&)>& work);

/// A graph that can be launched.
class RONDO_API GraphExec {
 public:
  GraphExec();
  explicit GraphExec(const Graph& graph);
  ~GraphExec();
  GraphExec(GraphExec&&) noexcept;
  GraphExec& operator=(GraphExec&&) noexcept;

  /// Later launches run `graph`: by an update in place if it has the same shape as the last one,
  /// else by instantiating it. After an error they still run the last one.
  void update(const Graph& graph);
  void launch(Queue& queue);

  [[nodiscard]] bool empty() const;
  [[nodiscard]] std::int64_t updates() const { return updates_; }
  [[nodiscard]] std::int64_t instantiations() const { return instantiations_; }

 private:
  struct Instance;

  std::unique_ptr<Instance> instance_;
  std::int64_t updates_ = 0;
  std::int64_t instantiations_ = 0;
};

}  // namespace rondo

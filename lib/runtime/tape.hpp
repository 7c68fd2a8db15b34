#pragma once

// Work that is held back from a queue, so that several like pieces of it can go out interleaved.

#include <functional>
#include <span>
#include <vector>

#include "rondo/runtime/queue.hpp"

namespace rondo::detail {

/// A step that several tapes have at the same place, and that goes out once for all of them.
class Joint {
 public:
  struct Part {
    const void* in;
    void* out;
    std::size_t bytes;     ///< Of `in`.
    const int* condition;  ///< Of its tape's gate.
  };

  Joint() = default;
  virtual ~Joint() = default;
  Joint(const Joint&) = delete;
  Joint& operator=(const Joint&) = delete;

  virtual void enqueue(std::span<const Part> parts) = 0;
};

class Tape {
 public:
  /// For the only collectives that a tape can hold: sums of doubles, and all-gathers, into scratch.
  struct Collectives {
    Joint& all_reduce;
    Joint& all_gather;
  };

  /// Takes what `work` enqueues, which may not allocate, wait or fork. Its kernels keep the gates
  /// that they have now.
  Tape(Queue& queue, Collectives collectives, const std::function<void()>& work);

  void add(std::function<void(Queue&)> step) { stretches_.back().steps.push_back(std::move(step)); }
  void add(Joint& joint, const void* in, void* out, std::size_t bytes);
  [[nodiscard]] const Collectives& collectives() const { return collectives_; }
  /// The most bytes that it gives that joint.
  [[nodiscard]] std::size_t most_bytes(const Joint& joint) const;

  /// Enqueues tapes that have the same joints in the same order. Between two joints they go in
  /// turn.
  static void play(Queue& queue, std::span<const Tape> tapes);

 private:
  struct Stretch {
    std::vector<std::function<void(Queue&)>> steps;
    Joint* joint = nullptr;  ///< That ends it, unless it is the last.
    Joint::Part part{};
  };

  Queue& queue_;
  Collectives collectives_;
  std::vector<Stretch> stretches_;
};

/// The tape that now takes the queue's work, or null.
Tape* tape_of(const Queue& queue);

}  // namespace rondo::detail

#pragma once

// Include this from kernel files only: see rondo_kernel_sources.

#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>

#include "rondo/runtime/graph.hpp"
#include "rondo/runtime/launch.hpp"
#include "rondo/runtime/loop_options.hpp"

namespace rondo {

/// A loop's condition: `*value > *threshold`, both on the device. A NaN in either ends the loop.
template <class T>
struct Above {
  const T* value;
  const T* threshold;
  RONDO_HD bool operator()() const { return *value > *threshold; }
};

/// The condition of a loop that only its limit ends.
struct Always {
  RONDO_HD bool operator()() const { return true; }
};

namespace detail {

struct LoopState {
  std::int64_t trips;
  std::int64_t limit;
  int go;
};

/// The step before a loop's first trip and after each.
struct LoopTest {
  LoopState* state = nullptr;
  bool first = false;
  Gate outer;
  const int* fault = nullptr;
  std::int64_t* ended_after = nullptr;  ///< Pinned, for the host that drives the loop.
  unsigned long long handle = 0;
  bool has_handle = false;

  template <class Condition>
  RONDO_HD void decide(const Condition& condition) const {
    const LoopState before = *state;
    if (!first && before.go == 0) return;  // A replay after the end.
    const std::int64_t trips = first ? 0 : before.trips + 1;
    const bool go = (!first || outer.open()) && (fault == nullptr || *fault == 0) && condition() &&
                    trips < before.limit;
    if (!first || Gate{outer.latch}.open()) state->trips = trips;
    state->go = go ? 1 : 0;
    if (ended_after != nullptr && (first || !go)) *ended_after = go ? INT64_MAX : trips;
#ifdef __CUDA_ARCH__
    if (has_handle) cudaGraphSetConditional(handle, go ? 1 : 0);
#endif
  }
};

template <class Condition>
struct Decide {
  LoopTest test;
  Condition condition;
  RONDO_HD void operator()() const { test.decide(condition); }
};

}  // namespace detail

/// `while (trips < limit && condition()) body();` with the condition, the counter and the limit on
/// the device. The body is recorded at the first run, except in `stream` mode.
class RONDO_API Loop {
 public:
  using Body = std::function<void(Queue&)>;

  /// `condition` is a RONDO_HD functor that reads device memory and returns a bool.
  template <class Condition>
  Loop(Queue& queue, Condition condition, Body body, LoopOptions options = {})
      : Loop(queue, make_test(condition), std::move(body), std::move(options), 0) {}

  /// The body is a graph that was captured before.
  template <class Condition>
  Loop(Queue& queue, Condition condition, const Graph& body, LoopOptions options = {})
      : Loop(queue, make_test(condition), as_body(body), fit_for(body, std::move(options)), 0) {}

  ~Loop();
  Loop(Loop&&) noexcept;
  Loop& operator=(Loop&&) noexcept;

  /// Runs the loop from trip 0. In `while` mode this only enqueues; the other modes return at the
  /// loop's end. In a capture, another loop's body included, it records a WHILE node in place.
  void run(Queue& queue);

  /// Records the body and builds its graph now, rather than at the first run.
  void prepare(Queue& queue);
  /// Records the body again, for one whose sizes or arguments have changed, and updates the graph.
  void record_again(Queue& queue);
  /// Takes effect in the queue's order, and builds nothing.
  void set_limit(Queue& queue, std::int64_t limit);

  /// The trips of the last run, on the device. Within a trip, those before it.
  [[nodiscard]] View<const std::int64_t> trips() const;
  [[nodiscard]] LoopMode mode() const;
  /// For its counters.
  [[nodiscard]] const GraphExec& graph() const;

 private:
  using Test = std::function<void(Queue&, const detail::LoopTest&)>;
  struct Parts;

  Loop(Queue& queue, Test test, Body body, LoopOptions options, int);

  template <class Condition>
  static Test make_test(Condition condition) {
    static_assert(std::is_same_v<decltype(condition()), bool>, "a loop's condition returns a bool");
    return [condition](Queue& queue, const detail::LoopTest& test) {
      detail::single(queue, {}, detail::Decide<Condition>{test, condition});
    };
  }
  static Body as_body(const Graph& graph);
  static LoopOptions fit_for(const Graph& graph, LoopOptions options);

  std::unique_ptr<Parts> parts_;
};

}  // namespace rondo

#include "rondo/runtime/loop.hpp"

#include <array>
#include <utility>

#include "runtime/gpu.hpp"
#include "runtime/stream.hpp"
#include "runtime/wait.hpp"

namespace rondo {

using detail::ConditionHandle;
using detail::LoopState;
using detail::LoopTest;
using detail::Scoped;
using detail::Stream;

struct Loop::Parts {
  Test test;
  Body body;
  LoopOptions options;
  Buffer<LoopState> state;
  Pinned<std::int64_t> ended_after;
  std::array<std::unique_ptr<detail::Marker>, 2> markers;
  GraphExec graph;

  LoopTest base_test(const Stream& stream, bool first) {
    return {.state = state.data(), .first = first, .outer = stream.gate, .fault = stream.fault};
  }

  void test_for_host(Queue& queue, bool first) {
    LoopTest step = base_test(*detail::stream_of(queue), first);
    step.ended_after = ended_after.data();
    test(queue, step);
  }

  [[nodiscard]] bool ended_by(std::int64_t trips) const {
    return *static_cast<volatile std::int64_t*>(ended_after.data()) <= trips;
  }

  void record_in_place(Queue& queue) {
    Stream& stream = *detail::stream_of(queue);
    const auto decide = [&](ConditionHandle handle, bool first) {
      LoopTest step = base_test(stream, first);
      step.handle = handle;
      step.has_handle = true;
      test(queue, step);
    };
    stream.recording->has_conditional = true;
    stream.record_while(
        &state.data()->go, [&](ConditionHandle handle) { decide(handle, true); },
        [&](ConditionHandle handle) {
          const Scoped gate(stream.gate, {});  // The first test has read it.
          const Scoped depth(stream.while_depth, stream.while_depth + 1);
          body(queue);
          decide(handle, false);
        });
  }

  void record_latched_trip(Queue& queue) {
    Stream& stream = *detail::stream_of(queue);
    const Scoped gate(stream.gate, {&state.data()->go});
    body(queue);
    test_for_host(queue, false);
  }

  // Every worker must launch the same number of replays. So the host asks whether the loop had
  // ended by a given trip, which has one answer, and never whether it has ended by now.
  void replay(Queue& queue) {
    Stream& stream = *detail::stream_of(queue);
    test_for_host(queue, true);
    markers[0]->place(stream);
    for (std::int64_t trips = 0;; ++trips) {
      graph.launch(queue);
      markers[(trips + 1) % 2]->place(stream);
      detail::wait_until("a trip of a loop", [&] { return markers[trips % 2]->passed(); });
      if (ended_by(trips)) break;
    }
    queue.synchronize();
  }

  void step_by_step(Queue& queue) {
    test_for_host(queue, true);
    const Scoped gate(detail::stream_of(queue)->gate, {});
    queue.synchronize();
    for (std::int64_t trips = 0; !ended_by(trips); ++trips) {
      body(queue);
      test_for_host(queue, false);
      queue.synchronize();
    }
  }
};

namespace {

struct SetLimit {
  LoopState* state;
  std::int64_t limit;
  RONDO_HD void operator()() const { state->limit = limit; }
};

}  // namespace

Loop::Loop(Queue& queue, Test test, Body body, LoopOptions options, int)
    : parts_(
          new Parts{std::move(test), std::move(body), std::move(options), {queue, 1}, {queue, 1}}) {
  if (queue.device().is_gpu() && !detail::why_no_conditionals().empty()) {
    parts_->options.mode = LoopMode::stream;
  }
  for (auto& marker : parts_->markers) marker = detail::stream_of(queue)->make_marker();
  queue.zero(parts_->state);
  set_limit(queue, parts_->options.limit);
}

Loop::~Loop() = default;
Loop::Loop(Loop&&) noexcept = default;
Loop& Loop::operator=(Loop&&) noexcept = default;

Loop::Body Loop::as_body(const Graph& graph) {
  return [graph, exec = std::make_shared<GraphExec>()](Queue& queue) {
    if (queue.recording()) return queue.embed(graph);
    if (exec->empty()) exec->update(graph);
    exec->launch(queue);
  };
}

LoopOptions Loop::fit_for(const Graph& graph, LoopOptions options) {
  // A latch cannot stop such a child, so the host must know of each trip before it is launched.
  if (options.mode == LoopMode::replay && graph.recording_->needs_host) {
    options.mode = LoopMode::stream;
  }
  return options;
}

void Loop::prepare(Queue& queue) {
  if (parts_->graph.empty()) record_again(queue);
}

void Loop::record_again(Queue& queue) {
  if (mode() == LoopMode::stream) return;
  parts_->graph.update(capture(queue, [&](Queue&) {
    mode() == LoopMode::replay ? parts_->record_latched_trip(queue)
                               : parts_->record_in_place(queue);
  }));
  if (parts_->options.when_built) parts_->options.when_built();
}

void Loop::run(Queue& queue) {
  if (queue.recording()) return parts_->record_in_place(queue);
  prepare(queue);
  switch (mode()) {
    case LoopMode::while_node:
    case LoopMode::resident:
      return parts_->graph.launch(queue);
    case LoopMode::replay:
      return parts_->replay(queue);
    case LoopMode::stream:
      return parts_->step_by_step(queue);
  }
}

void Loop::set_limit(Queue& queue, std::int64_t limit) {
  detail::single(queue, SetLimit{parts_->state.data(), limit});
}

View<const std::int64_t> Loop::trips() const { return {&parts_->state.data()->trips, 1}; }

LoopMode Loop::mode() const { return parts_->options.mode; }

const GraphExec& Loop::graph() const { return parts_->graph; }

}  // namespace rondo

#include "rondo/runtime/loop.hpp"

#include <cmath>

#include "runtime/fixture.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

LoopMode each_mode() { return GENERATE(LoopMode::while_node, LoopMode::replay, LoopMode::stream); }

std::int64_t trips_of(Queue& queue, const Loop& loop) { return queue.read(loop.trips())[0]; }

/// Halves `state[0]`, or makes it NaN once it is below `state[2]`. `state[1]` is the threshold.
struct Halve {
  RONDO_HD void operator()(View<double> state) const {
    state[0] = state[0] < state[2] ? NAN : state[0] / 2;
  }
};

struct NoteTrip {
  RONDO_HD void operator()(View<const std::int64_t> trips, View<int> log) const {
    log[trips[0]] = static_cast<int>(trips[0]) + 1;
  }
};

#ifdef __CUDACC__
__global__ void raw_add(int* to) { *to += 1; }
#endif

}  // namespace

TEST_CASE("a loop ends by its condition, its limit or a NaN, and is built once") {
  const LoopMode mode = each_mode();
  CAPTURE(to_string(mode));
  Queue queue(test_device());
  Buffer<double> state(queue, 3);
  Loop loop(queue, Above<double>{state.data(), state.data() + 1},
            describe_launch({}, Halve{}, state), {.mode = mode});
  const auto run = [&](const std::vector<double>& start, std::int64_t trips) {
    queue.copy(state, start);
    loop.run(queue);
    CHECK(trips_of(queue, loop) == trips);
    return queue.read(state)[0];
  };
  CHECK(run({1024, 1, 0}, 10) == 1);
  CHECK(run({1, 1, 0}, 0) == 1);
  CHECK(run({2, 1, 0}, 1) == 1);
  CHECK(std::isnan(run({1024, 1, 200}, 4)));
  CHECK(run({1024, NAN, 0}, 0) == 1024);
  for (const int limit : {3, 0, 7}) {
    loop.set_limit(queue, limit);
    CHECK(run({1024, 1, 0}, limit) == 1024 >> limit);
  }
  CHECK(loop.graph().instantiations() == (loop.mode() == LoopMode::stream ? 0 : 1));
  CHECK(loop.graph().updates() == 0);
}

TEST_CASE("a body sees the trips before it") {
  Queue queue(test_device());
  Buffer<int> log(queue, Ints(5));
  Loop loop(queue, Always{}, [&](Queue& body) { launch(body, {}, NoteTrip{}, loop.trips(), log); },
            {.mode = each_mode(), .limit = 3});
  loop.run(queue);
  CHECK(queue.read(log) == Ints{1, 2, 3, 0, 0});
}

TEST_CASE("loops nest") {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0, 0, 0});
  Loop inner(queue, Always{}, describe_launch({}, Add{x.data(), 1}), {.limit = 2});
  const auto around = [&](Loop& loop, int counter) {
    return [&loop, add = Add{x.data() + counter, 1}](Queue& body) {
      loop.run(body);
      launch(body, {}, add);
    };
  };
  Loop middle(queue, Always{}, around(inner, 1), {.limit = 3});
  Loop outer(queue, Always{}, around(middle, 2), {.mode = each_mode(), .limit = 5});
  outer.run(queue);
  CHECK(queue.read(x) == Ints{30, 15, 5});
  CHECK(trips_of(queue, middle) == 3);
  inner.set_limit(queue, 0);
  outer.run(queue);
  CHECK(queue.read(x) == Ints{30, 30, 10});
}

TEST_CASE("a captured graph is a loop's body") {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0});
  Loop loop(queue, Always{}, capture(queue, describe_launch({}, Add{x.data(), 2})),
            {.mode = each_mode(), .limit = 4});
  loop.run(queue);
  CHECK(queue.read(x) == Ints{8});
  loop.set_limit(queue, 0);
  loop.run(queue);
  CHECK(queue.read(x) == Ints{8});
}

TEST_CASE("a body that is recorded again updates the graph, and one that fails keeps the last",
          "[in-body]") {
  const LoopMode mode = GENERATE(LoopMode::while_node, LoopMode::replay);
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0});
  Ints amounts{1};
  const auto body = [&](Queue& trip) {
    for (const int amount : amounts) launch(trip, {}, Add{x.data(), amount});
    if (amounts.empty()) trip.synchronize();
  };
  Loop loop(queue, Always{}, body, {.mode = mode, .limit = 3});
  loop.run(queue);
  amounts = {10};
  loop.record_again(queue);
  loop.run(queue);
  CHECK(queue.read(x) == Ints{33});
  CHECK(loop.graph().updates() == 1);
  amounts = {};
  CHECK_REFUSED("synchronize", loop.record_again(queue));
  loop.run(queue);
  CHECK(queue.read(x) == Ints{63});
  amounts = {100, 100};
  loop.record_again(queue);
  loop.run(queue);
  CHECK(queue.read(x) == Ints{663});
  CHECK(loop.graph().instantiations() == 2);
}

TEST_CASE("copies, memsets, forks and raw kernels stop with their loop") {
  const LoopMode mode = each_mode();
  CAPTURE(to_string(mode));
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0, 0, 0, 0, 0});
  const auto at = [&](int k) { return x.view().subview(k, 1); };
  const auto count_natively = [&](Queue& on, int* counter) {
#ifdef __CUDACC__
    if (on_gpu()) return launch(on, {}, raw_add, counter);
#endif
    launch(on, {}, Add{counter, 1});
  };
  const auto body = [&](Queue& trip) {
    trip.copy(at(1), at(0));
    trip.zero(at(2));
    count_natively(trip, at(0).data());
    Queue branch = trip.fork();
    count_natively(branch, at(3).data());
    launch(trip, {}, Add{at(2).data(), 7});
    trip.join(branch);
    count_natively(trip, at(4).data());
  };
  Loop loop(queue, Always{}, body, {.mode = mode, .limit = 3});
  loop.run(queue);
  CHECK(queue.read(x) == Ints{3, 2, 7, 3, 3});
  loop.set_limit(queue, 0);
  loop.run(queue);
  CHECK(queue.read(x) == Ints{3, 2, 7, 3, 3});
}

TEST_CASE("a body forks before, inside and after an inner loop", "[fork]") {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0, 0, 0});
  const auto count_aside = [&](Queue& on, int k) {
    Queue branch = on.fork();
    launch(branch, {}, Add{x.data() + k, 1});
    on.join(branch);
  };
  Loop inner(queue, Always{}, [&](Queue& trip) { count_aside(trip, 1); }, {.limit = 2});
  const auto body = [&](Queue& trip) {
    count_aside(trip, 0);
    inner.run(trip);
    count_aside(trip, 2);
  };
  Loop(queue, Always{}, body, {.mode = each_mode(), .limit = 3}).run(queue);
  CHECK(queue.read(x) == Ints{3, 6, 3});
}

TEST_CASE("the forks of a body each run an inner loop", "[fork]") {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0, 0});
  Loop first(queue, Always{}, describe_launch({}, Add{x.data(), 1}), {.limit = 2});
  Loop second(queue, Always{}, describe_launch({}, Add{x.data() + 1, 1}), {.limit = 4});
  const auto body = [&](Queue& trip) {
    Queue left = trip.fork();
    Queue right = trip.fork();
    first.run(left);
    second.run(right);
    trip.join(left);
    trip.join(right);
  };
  Loop(queue, Always{}, body, {.mode = each_mode(), .limit = 3}).run(queue);
  CHECK(queue.read(x) == Ints{6, 12});
}

TEST_CASE("only_if stops kernels and loops while its flag is 0") {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{-2, 0, 0});
  Loop inner(queue, Always{}, describe_launch({}, Add{x.data() + 2, 1}), {.limit = 2});
  const auto body = [&](Queue& trip) {
    detail::only_if(trip, x.data(), [&] {
      launch(trip, {}, Add{x.data() + 1, 1});
      inner.run(trip);
    });
    launch(trip, {}, Add{x.data(), 1});
  };
  Loop(queue, Always{}, body, {.mode = each_mode(), .limit = 5}).run(queue);
  CHECK(queue.read(x) == Ints{3, 4, 8});
}

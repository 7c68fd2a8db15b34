#include "rondo/runtime/graph.hpp"

#include <optional>

#include "rondo/runtime/host_feed.hpp"
#include "rondo/runtime/loop.hpp"
#include "runtime/fixture.hpp"
#include "runtime/stream.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

using Work = std::function<void(Queue&)>;

Graph adding(Queue& queue, Buffer<int>& x, const Ints& amounts) {
  return capture(queue, [&](Queue&) {
    for (const int amount : amounts) launch(queue, {}, Add{x.data(), amount});
  });
}

struct Mishap {
  const char* words;
  Work work;
};

/// Has `place` capture each mishap, and checks what is left afterwards.
void check_recovery(const std::function<void(Queue&, const Work&)>& place) {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0});
  GraphExec good(adding(queue, x, {1}));
  HostFeed feed(queue);
  Ints host{0};
  std::vector<Mishap> mishaps{
      {"the caller's own", [](Queue&) { throw Error(ErrorKind::failure, "the caller's own"); }},
      {"allocating a Buffer cannot be captured", [](Queue& q) { Buffer<int>(q, 1); }},
      {"allocating a Pinned cannot be captured", [](Queue& q) { Pinned<int>(q, 1); }},
      {"synchronize cannot be captured", [](Queue& q) { q.synchronize(); }},
      {"read cannot be captured", [&](Queue& q) { q.read(x); }},
      {"pageable host memory", [&](Queue& q) { q.copy(x, host); }},
      {"pageable host memory", [&](Queue& q) { q.copy(host, x); }},
      {"feeding host memory", [&](Queue&) { feed.upload(x.view(), host.data()); }},
      {"launching a GraphExec", [&](Queue& q) { good.launch(q); }},
      {"another capture", [&](Queue& q) { adding(q, x, {1}); }},
      {"the limit is 1 to 1024", describe_launch({.block = 1025}, Add{x.data(), 1})}};
#ifdef __CUDACC__
  if (on_gpu()) {
    // Calls behind the runtime's back, whose errors the caller ignores.
    const Work wait = [](Queue& q) { cudaStreamSynchronize(q.native()); };
    const Work allocate = [](Queue&) {
      void* memory = nullptr;
      cudaMalloc(&memory, 8);
    };
    const Work wait_then_launch = [&x, wait](Queue& q) {
      wait(q);
      launch(q, {}, Add{x.data(), 1});
    };
    mishaps.push_back({"cudaErrorStreamCaptureInvalidated", allocate});
    mishaps.push_back({"cudaErrorStreamCaptureInvalidated", wait});
    mishaps.push_back({"a kernel's launch failed", wait_then_launch});
  }
#endif

  const detail::QueueStats& stats = *detail::stream_of(queue)->stats;
  const std::size_t held = stats.bytes;
  for (int expected = 0; const Mishap& mishap : mishaps) {
    CAPTURE(mishap.words, expected);
    const Pinned<int> value(queue, 1);
    std::optional<Buffer<int>> dropped(std::in_place, queue, 100);
    CHECK_REFUSED(mishap.words, place(queue, [&](Queue& q) {
                    launch(q, {}, Add{x.data(), 1000});
                    q.copy(x, value);
                    dropped.reset();
                    mishap.work(q);
                  }));
    REQUIRE(!queue.recording());
    CHECK(value.storage().use_count() == 1);
    CHECK(stats.bytes.load() == held);
    good.launch(queue);
    launch(queue, {}, Add{x.data(), 1});
    place(queue, describe_launch({}, Add{x.data(), 1}));
    REQUIRE(queue.read(x) == Ints{expected += 3});
  }
}

void run_once_as_loop(Queue& queue, const Work& body, LoopMode mode) {
  Loop(queue, Always{}, body, {.mode = mode, .limit = 1}).run(queue);
}

}  // namespace

TEST_CASE("a graph of the same shape is updated, and one of another is instantiated") {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0});
  GraphExec graph;
  CHECK_REFUSED("holds no graph", graph.launch(queue));
  const auto step = [&](const Ints& amounts, int total, int updates, int instantiations) {
    graph.update(adding(queue, x, amounts));
    graph.launch(queue);
    CHECK(queue.read(x) == Ints{total});
    CHECK(graph.updates() == updates);
    CHECK(graph.instantiations() == instantiations);
  };
  step({1, 2}, 3, 0, 1);
  step({10, 20}, 33, 1, 1);
  step({100, 100, 100}, 333, 1, 2);
  step({1, 1, 1}, 336, 2, 2);
  step({}, 336, 2, 3);
}

TEST_CASE("a graph keeps a host value alive, and reads it at each launch") {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0});
  GraphExec graph;
  std::weak_ptr<void> storage;
  int* value = nullptr;
  {
    const Pinned<int> pinned(queue, 1);
    storage = pinned.storage();
    value = pinned.data();
    graph.update(capture(queue, [&](Queue&) { queue.copy(x, pinned); }));
  }
  REQUIRE(!storage.expired());
  for (const int next : {4, 5}) {
    *value = next;
    graph.launch(queue);
    CHECK(queue.read(x) == Ints{next});
  }
  graph = {};
  CHECK(storage.expired());
}

TEST_CASE("a child graph is a node of its parent") {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{7});
  GraphExec parent(capture(queue, [&, child = adding(queue, x, {1, 2})](Queue&) {
    queue.zero(x);
    queue.embed(child);
    queue.embed(child);
  }));
  parent.launch(queue);
  parent.launch(queue);
  CHECK(queue.read(x) == Ints{6});
  CHECK_REFUSED("embed needs a capture", queue.embed(adding(queue, x, {1})));
}

TEST_CASE("a graph that holds a loop is no child, and has one GraphExec at a time", "[in-body]") {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0});
  Loop loop(queue, Always{}, describe_launch({}, Add{x.data(), 1}), {.limit = 3});
  const Graph looping = capture(queue, [&](Queue&) { loop.run(queue); });
  CHECK_REFUSED("cannot be a child", (void)capture(queue, [&](Queue&) { queue.embed(looping); }));
  GraphExec first(looping);
  GraphExec second(adding(queue, x, {10}));
  CHECK_REFUSED("one GraphExec at a time", second.update(looping));
  first.launch(queue);
  second.launch(queue);
  CHECK(queue.read(x) == Ints{13});
  first = {};
  second.update(looping);
  second.launch(queue);
  CHECK(queue.read(x) == Ints{16});
}

TEST_CASE("a fork that is not joined fails its capture") {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0});
  std::optional<Queue> stray;
  CHECK_REFUSED("was not joined", (void)capture(queue, [&](Queue&) {
                  launch(stray.emplace(queue.fork()), {}, Add{x.data(), 1});
                }));
  CHECK_REFUSED("join a queue's forks", adding(queue, x, {1}));
  CHECK_REFUSED("capture has ended", launch(*stray, {}, Add{x.data(), 1}));
  stray.reset();
  GraphExec(adding(queue, x, {2})).launch(queue);
  CHECK(queue.read(x) == Ints{2});
}

TEST_CASE("a capture recovers from a failure", "[failure]") {
  check_recovery(
      [](Queue& queue, const Work& work) { GraphExec(capture(queue, work)).launch(queue); });
}

TEST_CASE("a capture recovers from a failure in a fork", "[failure]") {
  check_recovery([](Queue& queue, const Work& work) {
    GraphExec(capture(queue, [&](Queue&) {
      Queue branch = queue.fork();
      work(branch);
    })).launch(queue);
  });
}

TEST_CASE("a capture recovers from a failure in a loop", "[failure][in-body]") {
  check_recovery(
      [](Queue& queue, const Work& work) { run_once_as_loop(queue, work, LoopMode::while_node); });
}

TEST_CASE("a capture recovers from a failure under a latch", "[failure][in-body]") {
  check_recovery(
      [](Queue& queue, const Work& work) { run_once_as_loop(queue, work, LoopMode::replay); });
}

TEST_CASE("a capture recovers from a failure in an inner loop", "[failure][in-body]") {
  check_recovery([](Queue& queue, const Work& work) {
    Loop inner(queue, Always{}, work, {.limit = 1});
    run_once_as_loop(
        queue, [&](Queue& body) { inner.run(body); }, LoopMode::while_node);
  });
}

#include <chrono>
#include <numeric>
#include <thread>

#include "comm/transport.hpp"
#include "rondo/runtime/loop.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

using Byte = std::uint8_t;
using Bytes = std::vector<Byte>;
using Sizes = std::vector<std::size_t>;

/// What `from` has for `to`.
Bytes letter(int from, int to, std::size_t count) {
  Bytes bytes(count);
  for (std::size_t i = 0; i < count; ++i) bytes[i] = static_cast<Byte>(i % 251 + 16 * from + to);
  return bytes;
}

template <class Part>
Bytes joined(int workers, Part part) {
  Bytes all;
  for (int worker = 0; worker < workers; ++worker) {
    const Bytes one = part(worker);
    all.insert(all.end(), one.begin(), one.end());
  }
  return all;
}

/// An operation on bytes, so that messages have every length and alignment.
struct Exchange {
  const char* name;
  Bytes in;
  Bytes expected;
  std::function<void(View<Byte> in, View<Byte> out)> enqueue;
};

std::vector<Exchange> exchanges(Worker& worker, std::size_t count) {
  Communicator& comm = worker.comm();
  Queue& queue = worker.queue();
  const int me = worker.id();
  const int n = worker.team_size();
  const int root = n - 1;
  const int next = (me + 1) % n;
  const int previous = (me + n - 1) % n;
  const auto uneven = [=](int from, int to) { return (from + 2 * to + 1) % 3 * count; };
  Sizes sent(n);
  Sizes received(n);
  Bytes sum(count);
  for (int other = 0; other < n; ++other) {
    sent[other] = uneven(me, other);
    received[other] = uneven(other, me);
    std::ranges::transform(sum, letter(other, 0, count), sum.begin(), std::plus<>{});
  }
  const Bytes mine = letter(me, 0, count);
  const Bytes all = joined(n, [&](int from) { return letter(from, 0, count); });
  const Bytes arriving = joined(n, [&](int from) { return letter(from, me, received[from]); });
  const auto on_root = [&](const Bytes& bytes) { return me == root ? bytes : Bytes{}; };
  const auto ring = [=, &comm](View<Byte> in, View<Byte> out, const Loop::Body& meanwhile) {
    auto group = comm.group();
    for (const auto& [first, size] : {std::pair{count / 3, count - count / 3}, {0, count / 3}}) {
      group.receive(out.subview(first, size), previous);
      group.send(in.subview(first, size), next);
    }
    if (meanwhile) group.end(meanwhile);
  };
  const auto three = [](const Bytes& a, const Bytes& b, const Bytes& c) {
    return joined(3, [&](int k) { return k == 0 ? a : k == 1 ? b : c; });
  };

  using V = View<Byte>;
  return {
      {"all-reduce", mine, sum, [&](V in, V out) { comm.all_reduce(in, out); }},
      {"all-reduce in place", mine, sum,
       [&](V in, V out) {
         queue.copy(out, in);
         comm.all_reduce(out, out);
       }},
      {"reduce", mine, on_root(sum),
       [&, root](V in, V out) { comm.reduce(in, out, Plus{}, root); }},
      {"broadcast", mine, letter(root, 0, count),
       [&, root](V in, V out) {
         queue.copy(out, in);
         comm.broadcast(out, root);
       }},
      {"all-gather", mine, all, [&](V in, V out) { comm.all_gather(in, out); }},
      {"all-gather in place", mine, all,
       [&, me, count](V in, V out) {
         queue.copy(out.subview(me * count, count), in);
         comm.all_gather(out.subview(me * count, count), out);
       }},
      {"gather", mine, on_root(all), [&, root](V in, V out) { comm.gather(in, out, root); }},
      {"gather with counts", letter(me, root, sent[root]), on_root(arriving),
       [&, root, received](V in, V out) { comm.gather(in, out, root, received); }},
      {"all-to-all", joined(n, [&](int to) { return letter(me, to, count); }),
       joined(n, [&](int from) { return letter(from, me, count); }),
       [&](V in, V out) { comm.all_to_all(in, out); }},
      {"all-to-all with counts", joined(n, [&](int to) { return letter(me, to, sent[to]); }),
       arriving, [&, sent, received](V in, V out) { comm.all_to_all(in, out, sent, received); }},
      {"ring", mine, letter(previous, 0, count), [=](V in, V out) { ring(in, out, nullptr); }},
      {"ring with work beside it, then a group of sums", mine,
       three(letter(previous, 0, count), mine, sum),
       [&, ring, count](V in, V out) {
         ring(in, out, [&](Queue& beside) { beside.copy(out.subview(count, count), in); });
         auto group = comm.group();
         group.all_reduce(in.subview(0, count / 2), out.subview(2 * count, count / 2));
         group.all_reduce(in.subview(count / 2, count - count / 2),
                          out.subview(2 * count + count / 2, count - count / 2));
       }},
  };
}

enum class Setting { stream, graph, loop };

void check_exchanges(Setting setting, const Sizes& counts) {
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    Queue& queue = worker.queue();
    for (const std::size_t count : counts) {
      for (const Exchange& exchange : exchanges(worker, count)) {
        Buffer<Byte> in(queue, exchange.in);
        Buffer<Byte> out(queue, exchange.expected.size());
        const auto work = [&](Queue&) { exchange.enqueue(in, out); };
        const auto holds = [&](const Buffer<Byte>& buffer, const Bytes& expected) {
          if (queue.read(buffer) == expected) return;
          throw std::runtime_error(exchange.name + (" is wrong for " + std::to_string(count)));
        };
        worker.barrier();
        if (setting == Setting::stream) {
          work(queue);
        } else if (setting == Setting::graph) {
          GraphExec graph(capture(queue, work));
          worker.barrier();
          graph.launch(queue);
          queue.zero(out);
          graph.launch(queue);
          queue.synchronize();
          worker.barrier();
        } else {
          Loop loop(queue, Always{}, work, worker.loop_options(0));
          queue.zero(out);
          loop.run(queue);
          holds(out, Bytes(out.size()));
          loop.set_limit(queue, 2);
          loop.run(queue);
          queue.synchronize();
          worker.barrier();
        }
        holds(out, exchange.expected);
        holds(in, exchange.in);
        worker.barrier();
      }
    }
  }));
}

template <class T>
void check_arithmetic(Worker& worker) {
  const auto value = [](int id) { return static_cast<T>(id % 2 == 0 ? 2 : -1 - id); };
  const auto check = [&](auto op) {
    Buffer<T> x(worker.queue(), std::vector<T>(67, value(worker.id())));
    worker.comm().all_reduce(x, x, op);
    T expected = value(0);
    for (int id = 1; id < worker.team_size(); ++id) expected = op(expected, value(id));
    EXPECT(worker.queue().read(x) == std::vector<T>(67, expected));
  };
  check(Plus{});
  check(Times{});
  check(Min{});
  check(Max{});
}

struct Increase {
  int* x;
  RONDO_HD void operator()(std::int64_t i) const { ++x[i]; }
};

}  // namespace

TEST_CASE("every operation delivers small arrays") {
  check_exchanges(Setting::stream, {0, 1, 2048, 2049});
}

TEST_CASE("every operation delivers large arrays", "[large]") {
  check_exchanges(Setting::stream, {65536, 3000001});
}

TEST_CASE("every operation can be captured", "[graph]") {
  check_exchanges(Setting::graph, {5, 70001});
}

TEST_CASE("every operation runs in a loop, and writes nothing after its end", "[loop]") {
  check_exchanges(Setting::loop, {5, 70001});
}

TEST_CASE("all-reduce knows each type and operator") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    check_arithmetic<std::int8_t>(worker);
    check_arithmetic<std::uint8_t>(worker);
    check_arithmetic<std::int32_t>(worker);
    check_arithmetic<std::uint32_t>(worker);
    check_arithmetic<std::int64_t>(worker);
    check_arithmetic<std::uint64_t>(worker);
    check_arithmetic<float>(worker);
    check_arithmetic<double>(worker);
  }));
}

TEST_CASE("a sum in place is taken once a trip") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    Buffer<int> x(worker.queue(), std::vector{1});
    const auto body = [&](Queue&) { worker.comm().all_reduce(x, x); };
    Loop loop(worker.queue(), Always{}, body, worker.loop_options(3));
    loop.run(worker.queue());
    const int n = worker.team_size();
    EXPECT(worker.queue().read(x)[0] == n * n * n);
    worker.barrier();
  }));
}

TEST_CASE("an operation does not overtake a graph that NCCL has yet to run", "[graph]") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    Queue& queue = worker.queue();
    Communicator& comm = worker.comm();
    const int n = worker.team_size();
    if (n == 1 || transport_of(comm).capture() != detail::Capture::outside_conditionals) return;
    Buffer<int> x(queue, std::vector{1});
    Buffer<int> y(queue, std::vector(3000, 2));
    Pinned<int> from_graph(queue, 1);
    GraphExec graph(capture(queue, [&](Queue&) {
      comm.all_reduce(x, x);
      queue.copy(from_graph, x);
    }));
    worker.barrier();
    if (worker.id() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    graph.launch(queue);
    comm.all_reduce(y, y);
    EXPECT(from_graph.data()[0] == n);
    EXPECT(queue.read(y) == std::vector(3000, 2 * n));
    worker.barrier();
  }));
}

TEST_CASE("a sender does not overrun a slow receiver") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    constexpr int kRounds = 12;
    constexpr int kCount = 5001;
    Queue& queue = worker.queue();
    Buffer<int> x(queue, std::vector<int>(kCount));
    Buffer<int> log(queue, kRounds * kCount);
    const int last = worker.team_size() - 1;
    worker.barrier();
    for (int round = 0; round < kRounds; ++round) {
      if (worker.id() == last && round % 4 == 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
      for_each(queue, kCount, Increase{x.data()});
      auto group = worker.comm().group();
      if (worker.id() == 0) group.send(x, last);
      if (worker.id() == last) group.receive(log.view().subview(round * kCount, kCount), 0);
    }
    const std::vector<int> seen = queue.read(log);
    for (int k = 0; worker.id() == last && k < kRounds * kCount; ++k) {
      EXPECT(seen[k] == k / kCount + 1);
    }
  }));
}

TEST_CASE("a wrong call is refused before anything is sent") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    Communicator& comm = worker.comm();
    Buffer<int> one(worker.queue(), std::vector{1});
    Buffer<int> many(worker.queue(), 100);
    const auto refused = [](const char* words, const std::function<void()>& call) {
      return contains(error_of(call), words);
    };
    EXPECT(refused("has an output of 100", [&] { comm.all_reduce(one, many); }));
    EXPECT(refused("has an output of 100", [&] { comm.all_gather(one, many); }));
    EXPECT(refused("there is no worker 99", [&] { comm.broadcast(one, 99); }));
    EXPECT(refused("there is no worker -1", [&] { comm.reduce(one, one, Plus{}, -1); }));
    EXPECT(refused("there is no worker -1", [&] { comm.group().send(one, -1); }));
    EXPECT(refused("to itself", [&] { comm.group().send(one, comm.id()); }));
    EXPECT(refused("parts that hold 3", [&] { comm.all_to_all(many, many, Sizes{3}); }));
    comm.all_reduce(one, one);
    EXPECT(worker.queue().read(one)[0] == comm.size());
  }));
}

TEST_CASE("an inner loop communicates only where the team has WHILE loops") {
  const std::string message = error_of([] {
    team().run([](Worker& worker) {
      Queue& queue = worker.queue();
      Buffer<int> x(queue, std::vector{1});
      Loop inner(queue, Always{}, [&](Queue&) { worker.comm().all_reduce(x, x); }, {.limit = 2});
      Loop outer(
          queue, Always{}, [&](Queue& trip) { inner.run(trip); }, worker.loop_options(2));
      outer.run(queue);
      const int n = worker.team_size();
      EXPECT(queue.read(x)[0] == n * n * n * n);
      worker.barrier();
    });
  });
  CAPTURE(message);
  if (team().info().workers == 1 || (on_gpu() ? team().info().transport != TransportKind::nccl
                                              : team().info().loop == LoopMode::while_node)) {
    CHECK(message.empty());
  } else {
    CHECK(contains(message, "only the outermost loop"));
  }
}

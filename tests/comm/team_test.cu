#include <chrono>
#include <thread>

#include "comm/team_core.hpp"
#include "rondo/runtime/loop.hpp"
#include "runtime/background.hpp"
#include "runtime/wait.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;
using namespace std::chrono_literals;

namespace {

struct WriteTo {
  int* place;
  RONDO_HD void operator()() const { *place = 1; }
};

struct Idle {
  volatile int* place;
  RONDO_HD void operator()(std::int64_t) const { *place = 1; }
};

void count_workers(Worker& worker) {
  Buffer<int> x(worker.queue(), std::vector{1});
  worker.comm().all_reduce(x, x);
  EXPECT(worker.queue().read(x)[0] == worker.team_size());
}

/// Options for a team in which some worker can wait for another.
TeamOptions of_several() {
  TeamOptions options = team_options();
  if (team().info().workers == 1) {
    options.devices = 2;
    options.loop.reset();
  }
  return options;
}

/// The last worker does `instead`, while the others sum in a loop that has no end.
std::string error_when_one_stays_away(Team& own, const std::function<void()>& instead) {
  return error_of([&] {
    own.run([&](Worker& worker) {
      Buffer<int> x(worker.queue(), std::vector{0});
      const auto body = [&](Queue&) { worker.comm().all_reduce(x, x); };
      Loop loop(worker.queue(), Always{}, body, worker.loop_options());
      loop.prepare(worker.queue());
      if (worker.id() == worker.team_size() - 1) return instead();
      loop.run(worker.queue());
      worker.queue().synchronize();
    });
  });
}

}  // namespace

TEST_CASE("a team is made from any communicator", "[team]") {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, team().rank() % 2, 0, &half);
  int ranks = 0;
  MPI_Comm_size(half, &ranks);
  Team own(half, team_options());
  MPI_Comm_free(&half);
  CHECK(own.info().ranks == ranks);
  CHECK(own.info().workers == ranks * devices());
  CHECK(own.info().transport == team_options().transport.value_or(own.info().transport));
  CHECK_NOTHROW(own.run(count_workers));
}

TEST_CASE("workers build and destroy loops between collectives, each at its own pace") {
  REQUIRE_NOTHROW(team().run([](Worker& worker) {
    Queue& queue = worker.queue();
    const Buffer<int> one(queue, std::vector{1});
    Buffer<int> sums(queue, 20);
    for (int round = 0; round < 10; ++round) {
      const auto sum_into = [&](int k) {
        if (round % worker.team_size() == worker.id()) std::this_thread::sleep_for(5ms);
        worker.comm().all_reduce(one, sums.view().subview(k, 1));
      };
      sum_into(2 * round);
      Loop loop(
          queue, Always{}, [&](Queue&) { sum_into(2 * round + 1); }, worker.loop_options(2));
      loop.run(queue);
    }
    EXPECT(queue.read(sums) == std::vector(20, worker.team_size()));
  }));
}

TEST_CASE("options that cannot be had are errors") {
  const auto error = [](const TeamOptions& options) { return error_of([&] { Team{options}; }); };
  CHECK(contains(error({.devices = -1}), "1 to 128 devices"));
  CHECK(contains(error({.devices = 2, .gpus = {0}}), "a list of GPUs"));
  CHECK(contains(error({.timeout = -1}), "0 or more seconds"));
  CHECK(contains(error({.backend = Backend::host, .transport = TransportKind::nccl}),
                 "needs the cuda backend"));
  CHECK(contains(error({.gpus = {99}}), gpu_count() > 0 ? "no GPU 99" : "cannot be had"));
}

TEST_CASE("a failure between operations reaches every rank, and leaves the team whole") {
  const auto fail = [](Worker& worker) {
    count_workers(worker);
    if (worker.id() == worker.team_size() - 1) throw Error(ErrorKind::unavailable, "the last one");
  };
  CHECK(error_of([&] { team().run(fail); }) == "the last one");
  CHECK_NOTHROW(team().run(count_workers));
}

TEST_CASE("a worker that fails ends the waits of the others", "[team][abandon]") {
  Team own(of_several());
  CHECK(error_when_one_stays_away(own, [] { throw std::runtime_error("the last one"); }) ==
        "the last one");
  CHECK(contains(error_of([&] { own.run(count_workers); }), "make a new one"));
  CHECK_NOTHROW(team().run(count_workers));
}

TEST_CASE("a wait for a message that never comes is bounded", "[team][abandon]") {
  TeamOptions options = of_several();
  options.timeout = 2;
  Team own(options);
  const std::string message = error_of([&] {
    own.run([](Worker& worker) {
      Buffer<int> x(worker.queue(), 1);
      worker.barrier();
      if (worker.id() == 0) worker.comm().group().receive(x, 1);
    });
  });
  CAPTURE(message);
  CHECK(contains(message, "gave up"));
  CHECK(contains(error_of([&] { own.run(count_workers); }), "make a new one"));
  CHECK_NOTHROW(team().run(count_workers));
}

TEST_CASE("work that keeps moving is no timeout", "[team]") {
  TeamOptions options = of_several();
  options.timeout = 1;
  Team own(options);
  CHECK_NOTHROW(own.run([](Worker& worker) {
    const auto start = Clock::now();
    while (worker.id() == worker.team_size() - 1 && seconds_since(start) < 2) {
      std::this_thread::sleep_for(10ms);
      detail::pulse();
    }
  }));
}

TEST_CASE("one rank's flag ends another's endless kernel, and leaves the team whole", "[team]") {
  TeamOptions options = of_several();
  options.backend = Backend::host;
  options.transport.reset();
  Team own(options);
  std::atomic<int> flag = 0;
  core_of(own).pool().stop_when(&flag);
  const bool others_sum = GENERATE(false, true);
  CHECK(error_of([&] {
          own.run([&](Worker& worker) {
            Buffer<int> x(worker.queue(), std::vector{0});
            worker.barrier();
            if (worker.id() == worker.team_size() - 1) flag = 1;
            if (worker.id() == 0) for_each(worker.queue(), std::int64_t{1} << 62, Idle{x.data()});
            auto group = worker.comm().group();
            if (worker.id() == 0) group.send(x, 1);
            if (worker.id() == 1) group.receive(x, 0);
            if (others_sum) group.all_reduce(x, x);
          });
        }) == detail::kStoppedBySignal);
  CHECK_NOTHROW(own.run(count_workers));
}

TEST_CASE("a failure ends another worker's call aside, and leaves the team whole", "[team]") {
  Team own(of_several());
  std::promise<void> release;
  const auto work = [released = release.get_future().share()](Worker& worker) {
    if (worker.id() == worker.team_size() - 1) throw std::runtime_error("the last one");
    detail::run_in_background(detail::kReading, [released] { released.wait(); });
  };
  CHECK(error_of([&] { own.run(work); }) == "the last one");
  release.set_value();
  CHECK_NOTHROW(own.run(count_workers));
}

// The process can use its GPU no more after this, so it is hidden, and run alone.
TEST_CASE("a kernel that faults ends the waits of the others", "[.fault]") {
  REQUIRE(on_gpu());
  Team own(of_several());
  const std::string message = error_when_one_stays_away(own, [&] {
    Queue& queue = own.worker(own.local_workers() - 1).queue();
    detail::single(queue, WriteTo{nullptr});
    queue.synchronize();
  });
  CAPTURE(message);
  CHECK(contains(message, "illegal memory access"));
}

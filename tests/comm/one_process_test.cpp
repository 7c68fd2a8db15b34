#include "rondo/runtime/buffer.hpp"
#include "rondo/runtime/interrupt.hpp"
#include "rondo/runtime/pulse.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

TEST_CASE("a team on MPI_COMM_SELF carries its own messages, in order") {
  Team own(MPI_COMM_SELF, {.backend = Backend::host, .devices = 3});
  CHECK_NOTHROW(own.run([](Worker& worker) {
    Queue& queue = worker.queue();
    const int before = (worker.id() + 2) % 3;
    const Buffer<int> mine(queue, std::vector{worker.id(), 10 + worker.id(), 20});
    Buffer<int> got(queue, 3);
    Buffer<int> sums(queue, 3);
    {
      auto group = worker.comm().group();
      group.send(mine.view().subview(0, 1), (worker.id() + 1) % 3);
      group.send(mine.view().subview(1, 2), (worker.id() + 1) % 3);
      group.receive(got.view().subview(0, 1), before);
      group.receive(got.view().subview(1, 2), before);
      group.all_reduce(mine, sums);
    }
    EXPECT((queue.read(got) == std::vector{before, 10 + before, 20}));
    EXPECT((queue.read(sums) == std::vector{3, 33, 60}));
  }));
}

TEST_CASE("long work on the host can be interrupted, and the team stays whole") {
  Team own(MPI_COMM_SELF, {.backend = Backend::host});
  const auto endless = [&] {
    own.run([](Worker&) {
      while (true) detail::pulse();
    });
  };
  int asked = 0;
  CHECK(contains(error_of([&] { interruptibly([&] { return ++asked == 3; }, endless); }), "stop"));
  CHECK_NOTHROW(own.run([](Worker& worker) { worker.barrier(); }));
}

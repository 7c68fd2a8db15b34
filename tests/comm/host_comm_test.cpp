#include "comm/host_comm.hpp"

#include <numeric>

#include "support/catch.hpp"
#include "support/expect.hpp"

using namespace rondo;
using namespace rondo::detail;
using namespace rondo::test;

TEST_CASE("host collectives give every worker the same answer") {
  WorkerPool pool(MPI_COMM_WORLD, devices());
  REQUIRE_NOTHROW(pool.run([](HostComm& comm) {
    const int n = comm.size();
    EXPECT(comm.all_reduce(comm.id() + 1, Operation::plus) == n * (n + 1) / 2);
    EXPECT(comm.all_reduce(-1.5 * comm.id(), Operation::min) == -1.5 * (n - 1));
    std::vector<int> ids(n);
    std::iota(ids.begin(), ids.end(), 0);
    EXPECT(comm.all_gather(comm.id()) == ids);
    EXPECT(comm.broadcast(std::vector<int>(comm.id(), 7), n - 1) == std::vector<int>(n - 1, 7));
  }));
}

TEST_CASE("parcels reach workers that do not expect them") {
  WorkerPool pool(MPI_COMM_WORLD, devices());
  REQUIRE_NOTHROW(pool.run([](HostComm& comm) {
    for (int round = 0; round < 20; ++round) {
      Parcels<short> out;
      Parcels<short> expected;
      for (int other = 0; other < comm.size(); ++other) {
        out[other].assign((comm.id() * 37 + other + round) % 50, static_cast<short>(comm.id()));
        const int count = (other * 37 + comm.id() + round) % 50;
        if (count > 0) expected[other].assign(count, static_cast<short>(other));
      }
      EXPECT(comm.exchange(out) == expected);
    }
  }));
}

TEST_CASE("one worker's error is everyone's, and the pool goes on") {
  WorkerPool pool(MPI_COMM_WORLD, devices());
  const int culprit = GENERATE_REF(0, pool.workers() - 1);
  CHECK(error_of([&] {
          pool.run([&](HostComm& comm) {
            comm.barrier();
            if (comm.id() == culprit) throw Error(ErrorKind::invalid_input, "row 7 is wrong");
            comm.all_gather(1);
          });
        }) == "row 7 is wrong");
  REQUIRE_NOTHROW(pool.run([](HostComm& comm) { EXPECT(comm.all_gather(1).back() == 1); }));
}

TEST_CASE("an attempt catches its own failures, but not those of the work around it") {
  WorkerPool pool(MPI_COMM_WORLD, devices());
  CHECK(error_of([&] {
          pool.run([](HostComm& comm) {
            const auto error = comm.attempt([&] {
              if (comm.id() == comm.size() - 1) throw std::runtime_error("inner");
            });
            EXPECT(error && error->what() == std::string("inner"));
            if (comm.id() == 0) throw std::runtime_error("outer");
            comm.attempt([] {});
            comm.barrier();
          });
        }) == "outer");
}

TEST_CASE("a count that MPI cannot hold is an error") {
  CHECK(mpi_count(2147483647) == 2147483647);
  CHECK(contains(error_of([] { mpi_count(std::size_t{1} << 31); }), "2147483648"));
}

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "gallery/boxes.hpp"
#include "partition/graph_partition.hpp"
#include "partition/partitioners.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::partition;
using namespace rondo::test;

namespace {

constexpr GlobalIndex kNodes = 1200;

/// A ring of nodes, numbered at random, in which each only knows the next. All rows but the first
/// are with the last worker. An entry's value names its place.
HostRows one_way_ring(const HostComm& comm, int block_size) {
  std::vector<GlobalIndex> order(kNodes);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(1));
  std::vector<GlobalIndex> next(kNodes);
  for (GlobalIndex k = 0; k < kNodes; ++k) next[order[k]] = order[(k + 1) % kNodes];

  const GlobalIndex size = kNodes * block_size;
  std::vector<GlobalIndex> starts(comm.size() + 1, 1);
  starts.front() = 0;
  starts.back() = size;
  HostRows rows{Partition(starts), size};
  for (GlobalIndex row = starts[comm.id()]; row < starts[comm.id() + 1]; ++row) {
    for (const GlobalIndex column : std::set{row, next[row / block_size] * block_size}) {
      rows.columns.push_back(column);
      rows.values.push_back(static_cast<double>(row * size + column));
    }
    rows.offsets.push_back(std::ssize(rows.columns));
  }
  return rows;
}

void check_partition(HostComm& comm, int block_size, std::int64_t largest_gathered) {
  const HostRows rows = one_way_ring(comm, block_size);
  const Renumbering renumbering = partition_by_graph(comm, rows, block_size, largest_gathered);
  EXPECT((renumbering.user_rows() == nullptr) == (comm.size() == 1));
  if (comm.size() == 1) return;
  const GlobalIndex size = rows.global_columns;
  const Renumbering::Rows& mine = *renumbering.user_rows();
  const GlobalIndex first = renumbering.solvers().first(comm.id());
  EXPECT(10 * std::ssize(mine) * comm.size() <= 11 * size);
  std::vector<GlobalIndex> user_of(size);
  std::ranges::copy(mine, user_of.begin() + first);
  comm.all_reduce(std::span(user_of), Operation::plus);
  EXPECT(std::ssize(std::set(user_of.begin(), user_of.end())) == size);

  const HostRows moved = renumbering.to_solver(comm, rows);
  int ghosts = 0;
  for (GlobalIndex i = 0; i < std::ssize(mine); ++i) {
    EXPECT(mine[i] == mine[i - i % block_size] + i % block_size);
    EXPECT(moved.offsets[i + 1] == 2 * (i + 1) && moved.columns[2 * i] < moved.columns[2 * i + 1]);
    for (const Offset k : {2 * i, 2 * i + 1}) {
      EXPECT(moved.values[k] == static_cast<double>(mine[i] * size + user_of[moved.columns[k]]));
      ghosts += moved.partition.owner(moved.columns[k]) != comm.id();
    }
  }
  EXPECT(ghosts <= 4 * block_size);

  std::vector<double> numbers(rows.partition.count(comm.id()));
  std::iota(numbers.begin(), numbers.end(), rows.partition.first(comm.id()));
  const std::vector<double> there = renumbering.to_solver(comm, numbers);
  EXPECT(std::ranges::equal(there, mine));
  EXPECT(renumbering.to_user(comm, there) == numbers);
}

}  // namespace

TEST_CASE("METIS finds the arcs of a ring, and rows and vectors follow") {
  const int block_size = GENERATE(1, 3);
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    check_partition(host_comm(worker), block_size, kLargestGatheredGraph);
  }));
}

TEST_CASE("PT-Scotch does the same", "[.][scotch]") {
  if (!scotch_can_hold(kNodes)) return skip("this build has no PT-Scotch");
  const int block_size = GENERATE(1, 3);
  REQUIRE_NOTHROW(
      team().run([&](Worker& worker) { check_partition(host_comm(worker), block_size, 0); }));
}

TEST_CASE("Boxes number every row once, and back") {
  for (const int workers : {1, 2, 7, 8, 12, 30, 64}) {
    const gallery::Boxes boxes(3, 4, 5, 3, workers);
    const Partition partition = boxes.partition();
    std::set<GlobalIndex> seen;
    for (GlobalIndex row = 0; row < partition.rows(); ++row) {
      const int owner = partition.owner(row);
      const GlobalIndex users = boxes.to_user(owner, row - partition.first(owner));
      REQUIRE((boxes.to_solver(users) == row && users % 3 == row % 3));
      seen.insert(users);
    }
    REQUIRE((seen.size() == 180 && *seen.rbegin() == 179));
  }
}

TEST_CASE("4,096 boxes of a grid past 2^31 cells are cubes") {
  const gallery::Boxes boxes(4096, 4096, 4096, 1, 4096);
  const GlobalIndex each = 256 * 256 * 256;
  REQUIRE(boxes.partition() == Partition::even(4096 * each, 4096));
  REQUIRE(boxes.to_user(0, each - 1) == 255 * (1 + 4096 + GlobalIndex{4096} * 4096));
  REQUIRE(boxes.to_solver(4096 * each - 1) == 4096 * each - 1);
}

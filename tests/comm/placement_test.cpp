#include "comm/placement.hpp"

#include "comm/islands.hpp"
#include "comm/rank_groups.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"

using namespace rondo;
using namespace rondo::detail;
using namespace rondo::test;
using enum TransportKind;
using Ints = std::vector<int>;

TEST_CASE("the ranks of a node share out the GPUs that they all see") {
  const std::vector<RankFacts> interleaved{{0, 4, 1}, {1, 4, 2}, {0, 4, 1}, {1, 4, 2}};
  CHECK(share_out_gpus(interleaved, 0, 0) == Ints{0, 1});
  CHECK(share_out_gpus(interleaved, 1, 0) == Ints{0, 1});
  CHECK(share_out_gpus(interleaved, 2, 0) == Ints{2, 3});
  CHECK(share_out_gpus(interleaved, 3, 1) == Ints{2});
  CHECK(share_out_gpus(interleaved, 3, 3) == Ints{2, 3, 2});

  const std::vector<RankFacts> narrowed{{0, 2, 1}, {0, 2, 2}};
  CHECK(share_out_gpus(narrowed, 1, 0) == Ints{0, 1});

  const std::vector<RankFacts> crowded(4, {0, 2, 1});
  for (int rank = 0; rank < 4; ++rank) CHECK(share_out_gpus(crowded, rank, 0) == Ints{rank / 2});

  const std::vector<RankFacts> uneven(2, {0, 3, 1});
  CHECK(share_out_gpus(uneven, 0, 0) == Ints{0});
  CHECK(share_out_gpus(uneven, 1, 0) == Ints{1, 2});
}

TEST_CASE("GPUs are told apart by their UUIDs") {
  const auto summary = [](const std::vector<Location>& locations) {
    const Sharing s = sharing_of(locations);
    return Ints{s.nodes, s.gpus, s.most_on_a_gpu, s.within_a_process, s.between_processes};
  };
  const GpuId a{'a'};
  const GpuId b{'b'};
  CHECK(summary({{0, 0, a}, {1, 1, b}}) == Ints{2, 2, 1, 0, 0});
  CHECK(summary({{0, 0, a}, {0, 0, b}, {0, 0, a}}) == Ints{1, 2, 2, 1, 0});
  CHECK(summary({{0, 0, a}, {0, 1, a}}) == Ints{1, 1, 2, 0, 1});
  CHECK(summary({{0, 0, a}, {0, 1, a}, {0, 0, a}}) == Ints{1, 1, 3, 1, 1});
}

TEST_CASE("the best transport that works is chosen, and one that is asked for is had or refused") {
  const auto automatic = [](const Sharing& sharing, const Obstacles& obstacles) {
    return choose_transport(std::nullopt, sharing, obstacles).transport;
  };
  CHECK(automatic({}, {}) == peer);
  CHECK(automatic({.within_a_process = true}, {}) == peer);
  CHECK(automatic({.between_processes = true}, {}) == mpi);
  CHECK(automatic({.nodes = 2}, {}) == nccl);
  CHECK(automatic({}, {.peer = "no link"}) == nccl);
  CHECK(automatic({.most_in_a_process = 2}, {.peer = "no link"}) == mpi);
  CHECK(automatic({.nodes = 2, .most_in_a_process = 8}, {}) == mpi);
  const Choice last = choose_transport(std::nullopt, {}, {"no link", "no library"});
  CHECK(last.transport == mpi);
  CHECK(last.reason == "no link, and no library");

  CHECK(choose_transport(peer, {.between_processes = true}, {}).transport == peer);
  CHECK(contains(error_of([] { choose_transport(peer, {.nodes = 2}, {}); }), "several nodes"));
  CHECK(contains(error_of([] { choose_transport(nccl, {}, {.nccl = "too old"}); }), "too old"));
}

TEST_CASE("the loop mode follows the transport") {
  using enum LoopMode;
  const auto mode = [](TransportKind transport, int workers, std::optional<LoopMode> asked = {},
                       Backend backend = Backend::cuda) {
    TeamInfo info{.backend = backend, .transport = transport, .workers = workers};
    choose_loop(asked, {}, info);
    return info.loop;
  };
  CHECK(mode(mpi, 1) == while_node);
  CHECK(mode(peer, 4) == while_node);
  CHECK(mode(nccl, 4) == replay);
  CHECK(mode(mpi, 4) == while_node);
  CHECK(mode(peer, 4, stream) == stream);
  CHECK(mode(mpi, 4, {}, Backend::host) == replay);
  CHECK(mode(mpi, 4, while_node, Backend::host) == while_node);
  CHECK(contains(error_of([&] { mode(nccl, 2, while_node); }), "while loop cannot be had"));
  CHECK(mode(mpi, 2, replay) == replay);

  TeamInfo old{.backend = Backend::cuda, .transport = peer};
  choose_loop(std::nullopt, "too old", old);
  CHECK((old.loop == stream && old.loop_reason == "too old"));
  CHECK(contains(error_of([&] { choose_loop(replay, "too old", old); }), "cannot be had: too old"));
}

TEST_CASE("NCCL wins a tie") {
  CHECK(faster_transport(20e-6, 20e-6).transport == nccl);
  CHECK(faster_transport(21e-6, 20e-6).transport == nccl);
  const Choice slow = faster_transport(45e-6, 20e-6);
  CHECK(slow.transport == mpi);
  CHECK(contains(slow.reason, "45.0 us over nccl, and 20.0 us over mpi"));
}

TEST_CASE("an island is a node, else a rank, and never the whole team") {
  const std::vector<Location> two_nodes{{0, 0}, {0, 0}, {1, 1}, {1, 1}, {0, 2}, {0, 2}};
  std::vector<Reach> reaches(6, {true, true});
  CHECK(island_of(two_nodes, reaches, 1) == Ints{0, 1, 4, 5});
  reaches[4].its_node = false;
  CHECK(island_of(two_nodes, reaches, 1) == Ints{0, 1});
  CHECK(island_of(two_nodes, reaches, 2) == Ints{2, 3});
  reaches[0].its_rank = false;
  CHECK(island_of(two_nodes, reaches, 1) == Ints{1});
  CHECK(island_of(two_nodes, reaches, 5) == Ints{4, 5});

  reaches.assign(4, {true, true});
  CHECK(island_of(std::vector<Location>{{0, 0}, {0, 0}, {0, 1}, {0, 1}}, reaches, 3) == Ints{2, 3});
  CHECK(island_of(std::vector<Location>(4), reaches, 3) == Ints{3});
}

TEST_CASE("the first rank of a GPU leads the others") {
  const GpuId a{'a'};
  const GpuId b{'b'};
  CHECK(leaders_of({{0, 0, a}, {0, 1, b}, {0, 2, a}, {3, 3, a}, {0, 4, b}}) == Ints{0, 1, 0, 3, 1});
}

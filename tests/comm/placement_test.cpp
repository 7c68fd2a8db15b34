#include "comm/placement.hpp"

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
  CHECK(automatic({.within_a_process = true}, {.peer = "no link"}) == mpi);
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
    choose_loop(asked, info);
    return info.loop;
  };
  CHECK(mode(mpi, 1) == while_node);
  CHECK(mode(peer, 4) == while_node);
  CHECK(mode(nccl, 4) == replay);
  CHECK(mode(mpi, 4) == stream);
  CHECK(mode(peer, 4, stream) == stream);
  CHECK(mode(mpi, 4, {}, Backend::host) == replay);
  CHECK(mode(mpi, 4, while_node, Backend::host) == while_node);
  CHECK(contains(error_of([&] { mode(nccl, 2, while_node); }), "while loop cannot be had"));
  CHECK(contains(error_of([&] { mode(mpi, 2, replay); }), "replay loop cannot be had"));
}

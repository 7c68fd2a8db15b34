#include "comm/islands.hpp"

#include <algorithm>

#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

/// The workers whose location has the same `key` as that of `worker`.
std::vector<int> workers_with(std::span<const Location> locations, int worker, int Location::*key) {
  std::vector<int> workers;
  for (int other = 0; other < std::ssize(locations); ++other) {
    if (locations[other].*key == locations[worker].*key) workers.push_back(other);
  }
  return workers;
}

}  // namespace

std::string why_out_of_reach(Device device, std::span<const Location> others) {
  if (others.size() > kLargestIsland) {
    return fmt::format("mailboxes serve at most {} workers", kLargestIsland);
  }
  for (const Location& location : others) {
    int other = 0;
    while (other < gpu_count() && gpu_facts(other).id != location.gpu) ++other;
    if (other == gpu_count()) {
      return fmt::format("rank {}'s GPU is hidden from another rank", location.rank);
    }
    if (!can_reach(device.ordinal, other)) {
      return fmt::format("GPU {} cannot reach the memory of GPU {}", device.ordinal, other);
    }
    if (!has_peer_atomics(device.ordinal, other)) {
      return fmt::format("the link from GPU {} to GPU {} has no atomics", device.ordinal, other);
    }
  }
  return {};
}

Reach reach_of(Device device, std::span<const Location> locations, int worker) {
  const auto reaches = [&](int Location::*key) {
    std::vector<Location> others;
    for (const int other : workers_with(locations, worker, key)) others.push_back(locations[other]);
    // Processes take turns on a GPU, so one's waiting kernel would only keep the other out.
    return !sharing_of(others).between_processes && why_out_of_reach(device, others).empty();
  };
  return {reaches(&Location::node), reaches(&Location::rank)};
}

std::vector<int> island_of(std::span<const Location> locations, std::span<const Reach> reaches,
                           int worker) {
  for (const auto& [key, reach] :
       {std::pair(&Location::node, &Reach::its_node), {&Location::rank, &Reach::its_rank}}) {
    std::vector<int> island = workers_with(locations, worker, key);
    if (island.size() < locations.size() &&
        std::ranges::all_of(island, [&, reach = reach](int one) { return reaches[one].*reach; })) {
      return island;
    }
  }
  return {worker};
}

}  // namespace rondo::detail

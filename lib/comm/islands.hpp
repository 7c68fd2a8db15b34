#pragma once

// An island is workers that write to each other's mailboxes directly. With `peer` it is the whole
// team. With `mpi`, what goes to another island is relayed.

#include <span>
#include <string>
#include <vector>

#include "comm/placement.hpp"

namespace rondo::detail {

inline constexpr int kLargestIsland = 16;

/// Why a worker on this device cannot be of one island with the workers at these locations; empty
/// if it can.
std::string why_out_of_reach(Device device, std::span<const Location> others);

/// Whom a worker could have in its island.
struct Reach {
  bool its_node = false;
  bool its_rank = false;
};

Reach reach_of(Device device, std::span<const Location> locations, int worker);

/// The island of `worker` for the `mpi` transport: its node, else its rank, else itself. Where the
/// team would be one island, which is `peer`, every message is relayed.
std::vector<int> island_of(std::span<const Location> locations, std::span<const Reach> reaches,
                           int worker);

}  // namespace rondo::detail

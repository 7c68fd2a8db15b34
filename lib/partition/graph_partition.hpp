#pragma once

#include "partition/renumbering.hpp"

namespace rondo::partition {

/// Nodes and neighbours: about 5 million rows of a 7-point matrix.
inline constexpr std::int64_t kLargestGatheredGraph = std::int64_t{1} << 25;

/// Collective. Assigns the nodes, of `block_size` rows each, so that workers have about as many
/// entries and need few of each other's unknowns. A worker's rows keep the user's order.
///
/// METIS does it on one worker. A graph above `largest_gathered` is left to PT-Scotch, where there
/// is that and the team has more than one rank.
Renumbering partition_by_graph(HostComm& comm, const HostRows& rows, int block_size,
                               std::int64_t largest_gathered = kLargestGatheredGraph);

}  // namespace rondo::partition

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

/// The same for nodes of any sizes. `joins` tells which of this worker's rows are in the node of
/// the row before them.
Renumbering partition_by_graph(HostComm& comm, const HostRows& rows,
                               const std::vector<bool>& joins);

/// Collective. A numbering for the columns of `rows`, which are in the solver's: each goes to the
/// first worker whose rows have it. `users` are the columns' blocks as they were read.
Renumbering partition_columns(HostComm& comm, const HostRows& rows, const Partition& users);

}  // namespace rondo::partition

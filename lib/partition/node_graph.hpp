#pragma once

#include <functional>
#include <vector>

#include "comm/host_comm.hpp"
#include "sparse/host_rows.hpp"

namespace rondo::partition {

/// Consecutive nodes of an undirected graph with no loops. Each edge is listed at both its ends.
struct NodeGraph {
  std::vector<std::int64_t> weights;
  std::vector<std::int64_t> degrees;
  std::vector<GlobalIndex> neighbours;  ///< Node after node.
};

/// Each node of `block_size` rows is with the worker that has its first row.
Partition partition_of_nodes(const Partition& rows, int block_size, int workers);

/// Collective. This worker's nodes of the graph of A + A^T. A node's weight follows its rows and
/// their entries, and all weights together fit in 31 bits if the count of nodes does.
NodeGraph graph_of(HostComm& comm, const HostRows& rows, int block_size);

/// Gives each node of a graph a part.
using Divide = std::function<std::vector<int>(NodeGraph)>;

/// Collective. Consecutive workers that name one `leader` join their graphs there, where `divide`
/// is called. Returns the parts of this worker's nodes.
std::vector<int> divide_at(HostComm& comm, int leader, NodeGraph graph, const Divide& divide);

}  // namespace rondo::partition

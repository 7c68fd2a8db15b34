#include "partition/node_graph.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/wait.hpp"

namespace rondo::partition {
namespace {

/// A node's neighbour, or a part of its weight.
struct NodeItem {
  GlobalIndex node;
  std::int64_t value;
};

/// About half a part, of the weights as this limits them. Heavier nodes could leave METIS with
/// empty halves to bisect.
std::int64_t weight_limit(HostComm& comm, const std::vector<std::int64_t>& weights,
                          std::int64_t limit) {
  while (true) {
    std::int64_t mine = 0;
    for (const std::int64_t weight : weights) mine += std::min(weight, limit);
    const std::int64_t half_a_part = comm.all_reduce(mine, Operation::plus) / (2 * comm.size());
    if (10 * half_a_part >= 9 * limit) return half_a_part;
    limit = half_a_part;
  }
}

std::vector<std::int64_t> weights_of(HostComm& comm, const HostRows& rows, const Partition& nodes,
                                     int block_size) {
  Parcels<NodeItem> items;
  const GlobalIndex first = rows.partition.first(comm.id());
  for (GlobalIndex i = 0; i < rows.partition.count(comm.id()); ++i) {
    const GlobalIndex node = (first + i) / block_size;
    items[nodes.owner(node)].push_back({node, 1 + rows.offsets[i + 1] - rows.offsets[i]});
  }
  std::vector<std::int64_t> weights(nodes.count(comm.id()));
  for (const auto& [sender, some] : comm.exchange(std::move(items))) {
    for (const auto& [node, weight] : some) weights[node - nodes.first(comm.id())] += weight;
  }
  const std::int64_t total =
      rows.partition.rows() + comm.all_reduce(rows.offsets.back(), Operation::plus);
  const std::int64_t heaviest = weight_limit(comm, weights, total);
  const std::int64_t unit = 1 + (total >> 29);
  for (std::int64_t& weight : weights) {
    weight = std::max<std::int64_t>(std::min(weight, heaviest) / unit, 1);
  }
  return weights;
}

/// Both directions of each edge, some repeated, at the workers of their first nodes.
Parcels<NodeItem> edges_of(HostComm& comm, const HostRows& rows, const Partition& nodes,
                           int block_size) {
  Parcels<NodeItem> edges;
  std::vector<GlobalIndex> ends;
  const GlobalIndex first = rows.partition.first(comm.id());
  const GlobalIndex count = rows.partition.count(comm.id());
  for (GlobalIndex i = 0; i < count; ++i) {
    for (Offset k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k) {
      ends.push_back(rows.columns[k] / block_size);
    }
    if ((first + i + 1) % block_size != 0 && i + 1 < count) continue;
    const GlobalIndex node = (first + i) / block_size;
    std::ranges::sort(ends);
    for (const GlobalIndex end : std::span(ends.begin(), std::unique(ends.begin(), ends.end()))) {
      if (end == node) continue;
      edges[nodes.owner(node)].push_back({node, end});
      edges[nodes.owner(end)].push_back({end, node});
    }
    ends.clear();
    detail::pulse();
  }
  return comm.exchange(std::move(edges));
}

std::vector<std::int64_t> joined(const Parcels<std::int64_t>& parcels) {
  std::vector<std::int64_t> all;
  for (const auto& [sender, some] : parcels) all.insert(all.end(), some.begin(), some.end());
  return all;
}

}  // namespace

Partition partition_of_nodes(const Partition& rows, int block_size, int workers) {
  std::vector<GlobalIndex> starts(workers + 1);
  for (int worker = 0; worker <= workers; ++worker) {
    starts[worker] = (rows.first(worker) + block_size - 1) / block_size;
  }
  return Partition(std::move(starts));
}

NodeGraph graph_of(HostComm& comm, const HostRows& rows, int block_size) {
  const Partition nodes = partition_of_nodes(rows.partition, block_size, comm.size());
  const GlobalIndex first = nodes.first(comm.id());
  NodeGraph graph{weights_of(comm, rows, nodes, block_size)};
  Parcels<NodeItem> edges = edges_of(comm, rows, nodes, block_size);

  std::vector<Offset> starts(graph.weights.size() + 1);
  for (const auto& [sender, some] : edges) {
    for (const NodeItem& edge : some) ++starts[edge.node - first];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<GlobalIndex> ends(starts.back());
  for (const auto& [sender, some] : std::exchange(edges, {})) {
    detail::for_each_pulsing(std::ssize(some), [&, &items = some](Offset k) {
      ends[--starts[items[k].node - first]] = items[k].value;
    });
  }
  for (std::size_t i = 0; i < graph.weights.size(); ++i) {
    const std::span own(ends.begin() + starts[i], ends.begin() + starts[i + 1]);
    std::ranges::sort(own);
    const auto last = std::unique(own.begin(), own.end());
    graph.neighbours.insert(graph.neighbours.end(), own.begin(), last);
    graph.degrees.push_back(last - own.begin());
    detail::pulse();
  }
  return graph;
}

std::vector<int> divide_at(HostComm& comm, int leader, NodeGraph graph, const Divide& divide) {
  const auto send = [&](std::vector<std::int64_t>& values) {
    Parcels<std::int64_t> parcel;
    parcel[leader] = std::move(values);
    return comm.exchange(std::move(parcel));
  };
  const Parcels<std::int64_t> weights = send(graph.weights);
  graph = {joined(weights), joined(send(graph.degrees)), joined(send(graph.neighbours))};
  comm.barrier();  // `divide` may wait for other leaders, which must not have failed.
  Parcels<int> answers;
  if (comm.id() == leader) {
    const std::vector<int> parts = divide(std::move(graph));
    auto next = parts.begin();
    for (const auto& [sender, some] : weights) {
      answers[sender].assign(next, next + std::ssize(some));
      next += std::ssize(some);
    }
  }
  return comm.exchange(std::move(answers))[leader];
}

}  // namespace rondo::partition

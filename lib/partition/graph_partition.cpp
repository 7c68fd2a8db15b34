#include "partition/graph_partition.hpp"

#include <algorithm>

#include "partition/directory.hpp"
#include "partition/partitioners.hpp"
#include "runtime/background.hpp"
#include "runtime/fail.hpp"
#include "runtime/trace.hpp"

namespace rondo::partition {
namespace {

/// With fewer nodes a worker there is nothing to gain, and METIS may run out of nodes to bisect.
constexpr GlobalIndex kFewestNodesEach = 8;

std::vector<int> parts_of(HostComm& comm, NodeGraph graph, std::int64_t largest_gathered) {
  const std::int64_t size = comm.all_reduce<std::int64_t>(
      std::ssize(graph.weights) + std::ssize(graph.neighbours), Operation::plus);
  const bool fits = comm.all(metis_can_hold(size));
  const bool is_spread = comm.pool().ranks() > 1 && size > largest_gathered;
  if ((is_spread || !fits) && scotch_can_hold(size)) {
    return divide_at(comm, comm.id() - comm.place(), std::move(graph), [&](NodeGraph of_rank) {
      return divide_by_scotch(comm.pool().comm(), std::move(of_rank), comm.size());
    });
  }
  if (!fits) {
    fail(ErrorKind::unavailable,
         "--partition graph: one rank cannot hold a graph of {} nodes and edges for METIS; build "
         "Rondo with PT-Scotch 7, for this MPI and with 64-bit indices, or use --partition rows",
         size);
  }
  return divide_at(comm, 0, std::move(graph), [&](NodeGraph whole) {
    return detail::run_in_background(detail::kReading,
                                     [whole = std::move(whole), parts = comm.size()]() mutable {
                                       return divide_by_metis(std::move(whole), parts);
                                     });
  });
}

bool is_worth_dividing(const HostComm& comm, GlobalIndex nodes) {
  return comm.size() > 1 && nodes >= kFewestNodesEach * comm.size();
}

}  // namespace

Renumbering partition_by_graph(HostComm& comm, const HostRows& rows, int block_size,
                               std::int64_t largest_gathered) {
  const detail::TraceRange range("partition");
  const Partition nodes = partition_of_nodes(rows.partition, block_size, comm.size());
  // The solver refuses a block size that does not divide the rows.
  if (!is_worth_dividing(comm, nodes.rows()) || rows.partition.rows() % block_size != 0)
    return Renumbering(rows.partition);
  const std::vector<int> parts = parts_of(comm, graph_of(comm, rows, block_size), largest_gathered);
  return renumbering_by_parts(comm, rows.partition, nodes.first(comm.id()), parts, block_size);
}

// The rows are divided singly, and then follow the first of their node.
Renumbering partition_by_graph(HostComm& comm, const HostRows& rows,
                               const std::vector<bool>& joins) {
  const detail::TraceRange range("partition");
  if (!is_worth_dividing(comm, rows.partition.rows())) return Renumbering(rows.partition);
  std::vector<int> parts = parts_of(comm, graph_of(comm, rows, 1), kLargestGatheredGraph);
  repeat_previous(comm, parts, joins);
  return renumbering_by_parts(comm, rows.partition, rows.partition.first(comm.id()), parts, 1);
}

Renumbering partition_columns(HostComm& comm, const HostRows& rows, const Partition& users) {
  Parcels<GlobalIndex> claims;
  for (const GlobalIndex column : rows.columns) claims[users.owner(column)].push_back(column);
  const GlobalIndex first = users.first(comm.id());
  std::vector<int> parts(users.count(comm.id()), comm.size());
  for (const auto& [sender, some] : comm.exchange(std::move(claims))) {
    for (const GlobalIndex column : some)
      parts[column - first] = std::min(parts[column - first], sender);
  }
  std::ranges::replace(parts, comm.size(), comm.id());
  return renumbering_by_parts(comm, users, first, parts, 1);
}

}  // namespace rondo::partition

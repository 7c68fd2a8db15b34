#include "partition/graph_partition.hpp"

#include <numeric>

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

}  // namespace

Renumbering partition_by_graph(HostComm& comm, const HostRows& rows, int block_size,
                               std::int64_t largest_gathered) {
  const detail::TraceRange range("partition");
  const Partition nodes = partition_of_nodes(rows.partition, block_size, comm.size());
  // The solver refuses a block size that does not divide the rows.
  if (comm.size() == 1 || nodes.rows() < kFewestNodesEach * comm.size() ||
      rows.partition.rows() % block_size != 0) {
    return Renumbering(rows.partition);
  }
  const std::vector<int> parts = parts_of(comm, graph_of(comm, rows, block_size), largest_gathered);

  Parcels<GlobalIndex> by_part;
  for (GlobalIndex node = nodes.first(comm.id()); const int part : parts) {
    by_part[part].push_back(node++);
  }
  Renumbering::Rows user_rows;
  for (const auto& [sender, some] : comm.exchange(std::move(by_part))) {
    for (const GlobalIndex node : some) {
      for (int k = 0; k < block_size; ++k) user_rows.push_back(node * block_size + k);
    }
  }
  std::vector<GlobalIndex> starts = comm.all_gather<GlobalIndex>(std::ssize(user_rows));
  starts.push_back(0);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), GlobalIndex{0});
  return {rows.partition, Partition(std::move(starts)), std::move(user_rows)};
}

}  // namespace rondo::partition

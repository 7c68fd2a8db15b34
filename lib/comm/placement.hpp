#pragma once

// Which device each worker gets, and what that allows. The decisions are plain functions of facts,
// so that they can be tested for machines that are not at hand.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "comm/mpi_link.hpp"
#include "rondo/comm/team.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {

/// What a rank finds when it starts.
struct RankFacts {
  int node = 0;  ///< The lowest rank on it.
  int gpus = 0;
  std::uint64_t gpu_set = 0;  ///< A hash of the visible GPUs' UUIDs, in order.
};

/// Ranks of a node that see the same GPUs share them out in rank order. Returns an ordinal for each
/// of `devices` workers of `rank`, or for each GPU of its share if that is 0.
std::vector<int> share_out_gpus(const std::vector<RankFacts>& ranks, int rank, int devices);

using SetVariable = decltype(TeamOptions::set_variable);

/// Before CUDA starts, for a process with so many workers; 0 for as many as it will have GPUs.
void prepare_cuda(SetVariable set_variable, int workers);
/// Throws what to set, unless the kernels of a process's workers can safely wait for each other.
void check_several_workers(std::span<const Device> devices, bool loads_code_lazily);

/// Collective. The lowest rank on this rank's node.
int node_of_this_rank(MPI_Comm comm);

struct Placement {
  Backend backend = Backend::host;
  std::string reason;
  std::vector<Device> devices;
  int node = 0;
};

/// Collective. Every rank gets the same backend, or the same error.
Placement place_workers(MPI_Comm comm, const TeamOptions& options);

struct Location {
  int node = 0;
  int rank = 0;
  GpuId gpu{};
};

struct Sharing {
  int nodes = 1;
  int gpus = 0;
  int most_on_a_gpu = 1;
  int most_in_a_process = 1;
  /// Whether workers that share a GPU are of one process, and whether of several.
  bool within_a_process = false;
  bool between_processes = false;
};

Sharing sharing_of(std::vector<Location> locations);

/// Why each transport cannot be used at all; empty if it can.
struct Obstacles {
  std::string peer;
  std::string nccl;
};

struct Choice {
  TransportKind transport;
  std::string reason;
};

/// For the cuda backend.
Choice choose_transport(std::optional<TransportKind> asked, const Sharing& sharing,
                        const Obstacles& obstacles);

/// Of the two transports that cross nodes, given the seconds that each took for the same work.
Choice faster_transport(double over_nccl, double over_mpi);

/// Fills in the loop mode from the backend, the transport and the workers. `no_graphs` says why
/// only a `stream` loop can be had, if that is so.
void choose_loop(std::optional<LoopMode> asked, const std::string& no_graphs, TeamInfo& info);

}  // namespace rondo::detail

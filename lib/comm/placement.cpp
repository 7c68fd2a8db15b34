#include "comm/placement.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>

#include "comm/host_comm.hpp"
#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

void check_options(HostComm& comm, const TeamOptions& options) {
  if (options.devices < 0 || options.devices > kMaxWorkersPerRank) {
    reject("a rank has 1 to {} devices, not {}", kMaxWorkersPerRank, options.devices);
  }
  if (!options.gpus.empty() && (options.devices != 0 || options.backend == Backend::host)) {
    reject("a list of GPUs goes with neither a count of devices nor the host backend");
  }
  if (!(options.timeout >= 0)) reject("a timeout is 0 or more seconds, not {}", options.timeout);
  const auto code = [](auto choice) { return choice ? static_cast<int>(*choice) : -1; };
  const std::array choices{code(options.backend), code(options.transport), code(options.loop)};
  if (comm.all_gather(choices).front() != choices) {
    reject("every rank must ask for the same backend, transport and loop mode");
  }
}

RankFacts find_gpus(RankFacts facts) {
  std::string ids;
  facts.gpus = gpu_count();
  for (int ordinal = 0; ordinal < facts.gpus; ++ordinal) {
    ids.append(gpu_facts(ordinal).id.data(), sizeof(GpuId));
  }
  facts.gpu_set = std::hash<std::string>{}(ids);
  return facts;
}

/// Why the team cannot use the cuda backend; empty if it can.
std::string why_not_cuda(HostComm& comm, const std::vector<RankFacts>& ranks) {
  const auto bare = std::ranges::find(ranks, 0, &RankFacts::gpus);
  if (bare == ranks.end()) return {};
  const auto rank = static_cast<int>(bare - ranks.begin());
  const std::string why = comm.broadcast(comm.id() == rank ? why_no_gpu() : "", rank);
  const bool all_bare = std::ranges::count(ranks, 0, &RankFacts::gpus) == std::ssize(ranks);
  return (all_bare ? "" : fmt::format("on rank {}, ", rank)) + why;
}

void place(HostComm& comm, const TeamOptions& options, Placement& placement) {
  check_options(comm, options);
  placement.reason = "it was asked for";
  if (options.backend != Backend::host) {
    prepare_cuda(options.set_variable,
                 std::max(options.devices, static_cast<int>(options.gpus.size())));
    const auto ranks = comm.all_gather(find_gpus({.node = placement.node}));
    const std::string obstacle = why_not_cuda(comm, ranks);
    if (obstacle.empty()) {
      placement.backend = Backend::cuda;
      if (!options.backend) placement.reason = "every rank has a GPU";
      for (const int ordinal : options.gpus.empty()
                                   ? share_out_gpus(ranks, comm.id(), options.devices)
                                   : options.gpus) {
        gpu_facts(ordinal);  // Says so if there is no such GPU.
        placement.devices.push_back(Device::cuda(ordinal));
      }
      return;
    }
    if (options.backend == Backend::cuda || !options.gpus.empty()) {
      fail(ErrorKind::unavailable, "the cuda backend cannot be had: {}", obstacle);
    }
    placement.reason = obstacle;
  }
  if (options.transport.value_or(TransportKind::mpi) != TransportKind::mpi) {
    fail(options.backend ? ErrorKind::invalid_input : ErrorKind::unavailable,
         "the {} transport needs the cuda backend, but the host's is in use: {}",
         to_string(*options.transport), placement.reason);
  }
  placement.devices.assign(std::max(options.devices, 1), Device::host());
}

}  // namespace

// The kernels of a process's workers wait for each other, which ends only if no launch has to load
// code, and if the streams of those that share a GPU have hardware queues of their own.
void prepare_cuda(SetVariable set_variable, int workers) {
  if (set_variable == nullptr) return;
  if (workers != 1) set_variable("CUDA_MODULE_LOADING", "EAGER", 0);
  if (workers > 1) set_variable("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
}

void check_several_workers(std::span<const Device> devices, bool loads_code_lazily) {
  const char* const queues = std::getenv("CUDA_DEVICE_MAX_CONNECTIONS");
  const bool has_queues = queues != nullptr && std::strtol(queues, nullptr, 10) >= 32;
  const bool shares_a_gpu = std::ranges::any_of(
      devices, [&](Device device) { return std::ranges::count(devices, device) > 1; });
  if (shares_a_gpu && (loads_code_lazily || !has_queues)) {
    fail(ErrorKind::unavailable,
         "workers that share a GPU need CUDA_MODULE_LOADING=EAGER and "
         "CUDA_DEVICE_MAX_CONNECTIONS=32 in the environment when CUDA starts");
  }
  if (devices.size() > 1 && loads_code_lazily) {
    fail(ErrorKind::unavailable,
         "a process with several GPUs needs CUDA_MODULE_LOADING=EAGER in the environment when CUDA "
         "starts");
  }
}

std::vector<int> share_out_gpus(const std::vector<RankFacts>& ranks, int rank, int devices) {
  const RankFacts& mine = ranks[rank];
  const auto alike = [&](const RankFacts& other) {
    return other.node == mine.node && other.gpu_set == mine.gpu_set;
  };
  const auto sharers = static_cast<int>(std::ranges::count_if(ranks, alike));
  const auto before = static_cast<int>(std::count_if(ranks.begin(), ranks.begin() + rank, alike));
  const int first = before * mine.gpus / sharers;
  const int share = std::max((before + 1) * mine.gpus / sharers - first, 1);
  std::vector<int> ordinals(devices > 0 ? devices : share);
  for (int worker = 0; int& ordinal : ordinals) ordinal = first + worker++ % share;
  return ordinals;
}

int node_of_this_rank(MPI_Comm comm) {
  const MpiLink link(comm);
  if (link.size() == 1) return 0;
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(link.handle(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node),
            "MPI_Comm_split_type");
  int lowest = link.rank();
  check_mpi(MPI_Bcast(&lowest, 1, MPI_INT, 0, node), "MPI_Bcast");
  MPI_Comm_free(&node);
  return lowest;
}

Placement place_workers(MPI_Comm comm, const TeamOptions& options) {
  Placement placement;
  placement.node = node_of_this_rank(comm);
  WorkerPool(comm, 1).run([&](HostComm& ranks) { place(ranks, options, placement); });
  return placement;
}

Sharing sharing_of(std::vector<Location> locations) {
  const auto key = [](const Location& location) { return std::tie(location.gpu, location.rank); };
  std::ranges::sort(locations, {}, key);
  Sharing sharing;
  std::set<int> nodes;
  std::map<int, int> in_rank;
  int on_this_gpu = 0;
  for (std::size_t k = 0; k < locations.size(); ++k) {
    nodes.insert(locations[k].node);
    sharing.most_in_a_process = std::max(sharing.most_in_a_process, ++in_rank[locations[k].rank]);
    if (k > 0 && locations[k].gpu == locations[k - 1].gpu) {
      (locations[k].rank == locations[k - 1].rank ? sharing.within_a_process
                                                  : sharing.between_processes) = true;
    } else {
      ++sharing.gpus;
      on_this_gpu = 0;
    }
    sharing.most_on_a_gpu = std::max(sharing.most_on_a_gpu, ++on_this_gpu);
  }
  sharing.nodes = static_cast<int>(nodes.size());
  return sharing;
}

Choice choose_transport(std::optional<TransportKind> asked, const Sharing& sharing,
                        const Obstacles& obstacles) {
  using enum TransportKind;
  const std::string no_peer =
      sharing.nodes > 1 ? "the workers are on several nodes" : obstacles.peer;
  if (asked) {
    const std::string obstacle = asked == peer ? no_peer : asked == nccl ? obstacles.nccl : "";
    if (!obstacle.empty()) {
      fail(ErrorKind::unavailable, "the {} transport cannot be had: {}", to_string(*asked),
           obstacle);
    }
    return {*asked, "it was asked for"};
  }
  if (sharing.between_processes) return {mpi, "processes share a GPU"};
  if (no_peer.empty()) return {peer, "all the devices reach each other's memory"};
  if (sharing.most_in_a_process > 1) {
    return {mpi, no_peer + ", and NCCL can deadlock in the graphs of a rank with several workers"};
  }
  if (obstacles.nccl.empty()) return {nccl, no_peer};
  return {mpi, no_peer + ", and " + obstacles.nccl};
}

Choice faster_transport(double over_nccl, double over_mpi) {
  constexpr double kTie = 1.1;  // Timings vary by about this much.
  return {over_nccl <= kTie * over_mpi ? TransportKind::nccl : TransportKind::mpi,
          fmt::format("a halo and a sum took {:.1f} us over nccl, and {:.1f} us over mpi",
                      1e6 * over_nccl, 1e6 * over_mpi)};
}

void choose_loop(std::optional<LoopMode> asked, const std::string& no_graphs, TeamInfo& info) {
  const auto choose = [&](LoopMode mode, const std::string& reason) {
    info.loop = mode;
    info.loop_reason = reason;
  };
  if (!no_graphs.empty()) {
    choose(LoopMode::stream, no_graphs);
  } else if (info.workers == 1) {
    choose(LoopMode::while_node, "one worker needs no messages");
  } else if (info.transport == TransportKind::peer) {
    choose(LoopMode::while_node, "the peer transport fits in a WHILE node");
  } else if (info.transport == TransportKind::nccl) {
    choose(LoopMode::replay, "a WHILE node cannot hold NCCL's operations");
  } else if (info.backend == Backend::host) {
    choose(LoopMode::replay, "host workers run the loop that NCCL's would");
  } else {
    choose(LoopMode::while_node, "the mpi transport fits in a WHILE node");
  }
  if (!asked || asked == LoopMode::resident) return;  // That is for a solver to grant.
  if (info.backend == Backend::cuda && *asked < info.loop) {
    fail(ErrorKind::unavailable, "the {} loop cannot be had: {}{}", to_string(*asked),
         info.loop_reason,
         no_graphs.empty() ? ". That transport is in use because " + info.transport_reason : "");
  }
  choose(*asked, "it was asked for");
}

}  // namespace rondo::detail

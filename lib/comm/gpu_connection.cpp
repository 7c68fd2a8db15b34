#include "comm/gpu_connection.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

#include "comm/gpu_transports.hpp"
#include "comm/islands.hpp"
#include "rondo/runtime/graph.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

/// The slowest worker's time for the messages of a step of a solve: a halo from both neighbours in
/// a ring, and a sum. They run in a graph, as they would there.
double time_a_step(Worker& worker) {
  constexpr int kSteps = 16;
  constexpr int kTimings = 3;
  constexpr std::int64_t kFace = 4096;
  Queue& queue = worker.queue();
  const int size = worker.team_size();
  std::vector<Neighbour> ring;
  for (const int other : std::set{(worker.id() + size - 1) % size, (worker.id() + 1) % size}) {
    const Range face{std::ssize(ring) * kFace, kFace};
    ring.push_back({other, face, face});
  }
  const Scatter halo(worker, ring);
  Buffer<double> values(queue, 4 * kFace);
  queue.zero(values);
  const View<double> one = values.view().subview(0, 1);
  const auto steps = [&](Queue&) {
    for (int step = 0; step < kSteps; ++step) {
      halo.enqueue(Cargo::of(values.data(), values.data() + 2 * kFace), nullptr);
      worker.comm().all_reduce(one, one);
    }
  };
  GraphExec graph;
  const Scoped untallied(tally_of(worker.comm()), tally_of(worker.comm()));
  worker.barrier();
  if (transport_of(worker.comm()).capture() != Capture::nowhere)
    graph.update(capture(queue, steps));

  double least = std::numeric_limits<double>::infinity();
  for (int timing = 0; timing < kTimings; ++timing) {
    worker.barrier();
    const auto start = Clock::now();
    graph.empty() ? steps(queue) : graph.launch(queue);
    queue.synchronize();
    least = std::min(least, host_comm(worker).all_reduce(seconds_since(start), Operation::max));
  }
  return least / kSteps;
}

}  // namespace

GpuConnection::GpuConnection(TeamCore& team, const TeamOptions& options, const Placement& placement,
                             std::vector<Location> locations)
    : team_(team),
      options_(options),
      placement_(placement),
      locations_(std::move(locations)),
      sharing_(sharing_of(locations_)) {}

Choice GpuConnection::choice() const {
  return choose_transport(options_.transport, sharing_, obstacles_);
}

void GpuConnection::connect() {
  using enum TransportKind;
  const bool is_alone = locations_.size() == 1;
  no_waits_ = obstacles_.peer = obstacles_.nccl = obstacle_to([&] {
    team_.on_devices(
        [&](Worker&) { check_several_workers(placement_.devices, loads_code_lazily()); });
  });
  Transports transports(placement_.devices.size());
  if (choice().transport == peer && !is_alone) {
    obstacles_.peer = obstacle_to([&] { transports = start_peer(); });
  }
  if (choice().transport == nccl) obstacles_.nccl = obstacle_to([&] { transports = start_nccl(); });
  Choice chosen = choice();
  if (chosen.transport == mpi && !is_alone) transports = start_mpi();
  if (chosen.transport == nccl && !options_.transport && sharing_.nodes > 1) {
    Transports rival = start_mpi();
    const double over_nccl = seconds_a_step(transports);
    chosen = faster_transport(over_nccl, seconds_a_step(rival));
    if (chosen.transport == mpi) transports = std::move(rival);
  }
  install(transports);
  describe(chosen);
}

GpuConnection::Transports GpuConnection::start(const Make& make) {
  Transports transports(placement_.devices.size());
  try {
    team_.on_devices([&](Worker& worker) {
      transports[worker.local_id()] = make(worker);
      worker.barrier();
      transports[worker.local_id()]->start(host_comm(worker), worker.queue());
    });
  } catch (const Error&) {
    for (const auto& transport : transports) {
      if (transport) transport->abort();
    }
    // No mailbox may go while a kernel can still write to it.
    if (!team_.pool().broken()) {
      team_.on_devices([](Worker& worker) {
        if (!drains(worker.queue())) fail(ErrorKind::failure, "a GPU is stuck, or has failed");
      });
    }
    throw;
  }
  return transports;
}

GpuConnection::Transports GpuConnection::start_peer() {
  std::vector<int> all(locations_.size());
  std::iota(all.begin(), all.end(), 0);
  const std::shared_ptr<RankMailboxes> mailboxes = make_rank_mailboxes();
  return start([&](Worker& worker) {
    const std::string obstacle = why_out_of_reach(worker.device(), locations_);
    if (!obstacle.empty()) throw Error(ErrorKind::unavailable, obstacle);
    return make_peer_transport(host_comm(worker),
                               std::make_shared<DeviceWaits>(worker.queue(), all, options_.timeout),
                               mailboxes, sharing_);
  });
}

GpuConnection::Transports GpuConnection::start_nccl() {
  std::vector<const Nccl*> nccl;
  team_.on_devices([&](Worker& worker) {
    if (worker.local_id() == 0)
      nccl = load_nccl(placement_.devices, sharing_, options_.set_variable);
  });
  team_.info_.nccl_version = nccl_version(*nccl.front());
  return start([&](Worker& worker) {
    return make_nccl_transport(host_comm(worker), worker.queue(), *nccl[worker.local_id()],
                               placement_.devices, options_.timeout);
  });
}

GpuConnection::Transports GpuConnection::start_mpi() {
  team_.pool().start_relay(placement_.node);
  std::vector<std::shared_ptr<DeviceWaits>> waits(placement_.devices.size());
  bool has_islands = false;
  const auto find_islands = [&](bool may_reach) {
    team_.on_devices([&](Worker& worker) {
      HostComm& host = host_comm(worker);
      const Reach reach = may_reach ? reach_of(worker.device(), locations_, worker.id()) : Reach{};
      std::vector<int> island = island_of(locations_, host.all_gather(reach), worker.id());
      if (const bool any = host.any(island.size() > 1); worker.local_id() == 0) has_islands = any;
      waits[worker.local_id()] =
          std::make_shared<DeviceWaits>(worker.queue(), std::move(island), options_.timeout);
    });
  };

  Transports islands(waits.size());
  find_islands(no_waits_.empty());
  if (has_islands) {
    const std::string obstacle = obstacle_to([&, mailboxes = make_rank_mailboxes()] {
      islands = start([&](Worker& worker) {
        return make_peer_transport(host_comm(worker), waits[worker.local_id()], mailboxes,
                                   sharing_);
      });
    });
    if (!obstacle.empty()) {
      team_.warn("Messages within a node go through the host too: " + obstacle + ".");
      find_islands(false);
    }
  }
  return start([&](Worker& worker) {
    return make_relay_transport(host_comm(worker), worker.queue(), waits[worker.local_id()],
                                islands[worker.local_id()], no_waits_.empty());
  });
}

void GpuConnection::install(const Transports& transports) {
  for (int place = 0; place < std::ssize(transports); ++place) {
    TeamCore::transport_of(team_.worker(place)) = transports[place];
  }
}

double GpuConnection::seconds_a_step(const Transports& transports) {
  install(transports);
  double seconds = 0;
  team_.run([&](Worker& worker) {
    if (const double time = time_a_step(worker); worker.local_id() == 0) seconds = time;
  });
  return seconds;
}

void GpuConnection::describe(const Choice& chosen) {
  TeamInfo& info = team_.info_;
  info.gpus = sharing_.gpus;
  info.gpu_name = gpu_facts(placement_.devices.front().ordinal).name;
  info.transport = chosen.transport;
  info.transport_reason = chosen.reason;
  if (chosen.transport != TransportKind::nccl) info.nccl_version.clear();

  const std::string no_graphs = obstacle_to([&] {
    team_.on_devices([&](Worker& worker) {
      const auto& transport = TeamCore::transport_of(worker);
      std::string why = no_waits_.empty() ? why_no_conditionals() : no_waits_;
      if (why.empty() && transport && transport->capture() == Capture::nowhere) {
        why = "launches block here, as under a debugger, so no kernel can wait for the host";
      }
      if (!why.empty()) throw Error(ErrorKind::unavailable, why);
    });
  });
  choose_loop(options_.loop, no_graphs, info);
  if (!no_graphs.empty() && options_.loop != LoopMode::stream) {
    team_.warn("The host launches every kernel, which is slow: " + no_graphs + ".");
  }
  if (chosen.transport == TransportKind::mpi && !obstacles_.nccl.empty() && no_waits_.empty()) {
    team_.warn("Messages between GPUs go through the host: " + chosen.reason + ".");
  }
  if (chosen.transport == TransportKind::nccl && sharing_.most_in_a_process > 1 &&
      info.loop != LoopMode::stream) {
    team_.warn(
        "NCCL's manual warns that the graphs of a process with several GPUs can deadlock; start a "
        "rank for each GPU, or use the mpi transport.");
  }
  if (sharing_.most_on_a_gpu > 1) {
    team_.warn(fmt::format("{} workers share one GPU, which tests a job but does not speed it up.",
                           sharing_.most_on_a_gpu));
  }
}

}  // namespace rondo::detail

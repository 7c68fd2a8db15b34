#include "comm/team_core.hpp"

#include <sched.h>

#include <algorithm>

#include "comm/gpu_transports.hpp"
#include "comm/sum_workspace.hpp"
#include "runtime/deferred_free.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

/// The message of the error that `work` throws; empty if it throws none.
std::string obstacle_to(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

/// Whether the queue's work ends within a few seconds.
bool drains(Queue& queue) {
  constexpr double kPatience = 5;
  const Watch patience([](std::string_view, double seconds) {
    if (seconds > kPatience) throw Error(ErrorKind::failure, "the device is stuck");
  });
  return obstacle_to([&] { queue.synchronize(); }).empty();
}

}  // namespace

TeamCore::TeamCore(MPI_Comm comm, const TeamOptions& options, const Placement& placement)
    : pool_(comm, static_cast<int>(placement.devices.size()), options.timeout),
      info_{.backend = placement.backend,
            .backend_reason = placement.reason,
            .transport_reason = "it is the host backend's only one",
            .ranks = pool_.ranks(),
            .workers = pool_.workers()},
      workers_(placement.devices.size()) {
  std::vector<Location> locations;
  pool_.run([&](HostComm& host) {
    const Device device = placement.devices[host.place()];
    workers_[host.place()].reset(new Worker(host, device));
    auto all = host.all_gather(Location{placement.node, pool_.rank(),
                                        device.is_gpu() ? gpu_facts(device.ordinal).id : GpuId{}});
    if (host.place() == 0) locations = std::move(all);
  });
  info_.nodes = sharing_of(locations).nodes;

  if (placement.backend == Backend::cuda) {
    connect_gpus(options, placement, locations);
  } else if (!options.backend) {
    info_.warnings.push_back("Running on the host, not on a GPU: " + placement.reason + ".");
  }
  asked_loop_ = options.loop;
  choose_loop(options.loop, info_);
  if (info_.transport == TransportKind::mpi) connect_over_mpi();
  for (const auto& worker : workers_) worker->loop_mode_ = info_.loop;
  warn_of_few_cores();
}

TeamCore::~TeamCore() {
  for (const auto& worker : workers_) {
    if (worker->transport() && !drains(worker->queue())) worker->transport()->abort();
  }
}

// Each obstacle is learnt by trying, and only if the choice would otherwise fall on that transport.
void TeamCore::connect_gpus(const TeamOptions& options, const Placement& placement,
                            const std::vector<Location>& locations) {
  const Sharing sharing = sharing_of(locations);
  info_.gpus = sharing.gpus;
  info_.gpu_name = gpu_facts(placement.devices.front().ordinal).name;
  Obstacles obstacles;
  const auto choice = [&] { return choose_transport(options.transport, sharing, obstacles); };
  const auto check_sharing = [&] {
    if (std::ranges::any_of(placement.devices, [&](Device device) {
          return std::ranges::count(placement.devices, device) > 1;
        })) {
      check_logical_devices(loads_code_lazily());
    }
  };

  if (choice().transport == TransportKind::peer && info_.workers > 1) {
    obstacles.peer = obstacle_to([&] {
      on_devices([&](Worker& worker) {
        check_sharing();
        const std::string obstacle = peer_obstacle(worker.device(), locations);
        if (!obstacle.empty()) throw Error(ErrorKind::unavailable, obstacle);
        worker.transport() =
            make_peer_transport(worker.host_, worker.queue(), sharing, options.timeout);
      });
    });
    for (const auto& worker : workers_) {
      if (!obstacles.peer.empty()) worker->transport().reset();
    }
  }
  std::vector<const Nccl*> nccl;
  if (choice().transport == TransportKind::nccl) {
    obstacles.nccl = obstacle_to([&] {
      pool_.run([&](HostComm& host) {
        check_sharing();
        if (host.place() == 0) nccl = load_nccl(placement.devices, sharing, options.set_variable);
      });
    });
  }
  info_.transport = choice().transport;
  info_.transport_reason = choice().reason;
  waits_on_shared_gpu_ = sharing.within_a_process && info_.transport != TransportKind::mpi;

  if (info_.transport == TransportKind::nccl) {
    info_.nccl_version = nccl_version(*nccl.front());
    on_devices([&](Worker& worker) {
      worker.transport() = make_nccl_transport(worker.host_, worker.queue(),
                                               *nccl[worker.local_id()], placement.devices);
    });
  }
  if (info_.transport == TransportKind::mpi && !options.transport) {
    info_.warnings.push_back("Messages between GPUs go through the host, which is slow: " +
                             info_.transport_reason + ".");
  }
  if (sharing.most_on_a_gpu > 1) {
    info_.warnings.push_back(
        fmt::format("{} workers share one GPU, which tests a job but does not speed it up.",
                    sharing.most_on_a_gpu));
  }
}

void TeamCore::connect_over_mpi() {
  const Capture on_host =
      info_.loop == LoopMode::while_node ? Capture::anywhere : Capture::outside_conditionals;
  for (const auto& worker : workers_) {
    worker->transport() = make_mpi_transport(worker->host_, worker->device(), on_host);
  }
}

void TeamCore::warn_of_few_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0 ||
      CPU_COUNT(&cores) >= pool_.workers_here()) {
    return;
  }
  info_.warnings.push_back(
      fmt::format("Rank {} has {} workers but may use only {} of the cores; start it with 'mpirun "
                  "--bind-to none' "
                  "or 'srun --cpus-per-task={}'.",
                  pool_.rank(), pool_.workers_here(), CPU_COUNT(&cores), pool_.workers_here()));
}

void TeamCore::on_devices(const Work& work) {
  pool_.run([&](HostComm& host) {
    Worker& worker = *workers_[host.place()];
    const DeviceGuard guard(worker.device());
    work(worker);
  });
}

void TeamCore::run(const Work& work) {
  const bool usable = !pool_.broken() && !pool_.busy();
  std::vector<DeferredFrees> deferred(workers_.size());
  try {
    on_devices([&](Worker& worker) {
      const Scoped later(deferred_frees,
                         waits_on_shared_gpu_ ? &deferred[worker.local_id()] : nullptr);
      Transport* const transport = worker.transport().get();
      // It may not throw at a meeting, which the others would then miss.
      const auto check = [&](std::string_view, double) {
        if (transport != nullptr && !worker.host_.in_meeting()) transport->check();
      };
      // Destructors may wait for the device, so its kernels must give up first.
      const Watch errors(check, [&] {
        if (transport != nullptr && pool_.broken()) transport->abort();
      });
      work(worker);
      if (transport != nullptr) transport->check();
    });
  } catch (const Error&) {
    if (usable && info_.workers > 1 && !mpi_finalized()) recover();
    throw;
  }
}

// A worker that failed may have left out operations that others enqueued. The team is whole only if
// all issued the same collectives, every message has its receive, and the devices finish.
void TeamCore::recover() {
  const auto verify = [](Worker& worker) {
    HostComm& host = worker.host_;
    const Communicator::Tally& tally = worker.comm().tally();
    const std::int64_t collectives = tally.all_reduces + tally.all_gathers;
    const std::int64_t most = host.all_reduce(collectives, Operation::max);
    const std::int64_t unmatched = host.all_reduce(tally.sends - tally.receives, Operation::plus);
    if (host.all_reduce(collectives, Operation::min) != most || unmatched != 0 ||
        !drains(worker.queue())) {
      throw Error(ErrorKind::failure, "the workers are out of step");
    }
    worker.transport()->check();
  };
  if (obstacle_to([&] { on_devices(verify); }).empty()) return;
  pool_.give_up();
  for (const auto& worker : workers_) worker->transport()->abort();
}

const peer::Links* links_of(Worker& worker) {
  const std::shared_ptr<Transport>& transport = TeamCore::transport_of(worker);
  return transport ? transport->links() : nullptr;
}

}  // namespace rondo::detail

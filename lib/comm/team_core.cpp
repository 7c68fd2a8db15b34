#include "comm/team_core.hpp"

#include <sched.h>

#include <algorithm>

#include "comm/gpu_connection.hpp"
#include "comm/sum_workspace.hpp"
#include "comm/transport.hpp"
#include "runtime/deferred_free.hpp"
#include "runtime/fail.hpp"
#include "runtime/preload.hpp"
#include "runtime/tape.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {

std::string obstacle_to(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

bool drains(Queue& queue) {
  constexpr double kPatience = 5;
  const Watch patience([](std::string_view, double seconds) {
    if (seconds > kPatience) throw Error(ErrorKind::failure, "the device is stuck");
  });
  return obstacle_to([&] { queue.synchronize(); }).empty();
}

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

  asked_loop_ = options.loop;
  if (placement.backend == Backend::cuda) {
    GpuConnection(*this, options, placement, std::move(locations)).connect();
    defers_frees_ = workers_.size() > 1;
    // A load could wait for a kernel that waits for another worker.
    if (info_.workers == 1) preloads_ = preload_kernels(placement.devices.front());
  } else {
    if (!options.backend) warn("Running on the host, not on a GPU: " + placement.reason + ".");
    choose_loop(options.loop, {}, info_);
    if (info_.workers > 1) connect_host_workers(placement.node);
  }
  for (const auto& worker : workers_) worker->loop_mode_ = info_.loop;
  warn_of_few_cores();
}

TeamCore::~TeamCore() {
  for (const auto& worker : workers_) {
    if (worker->transport() && !drains(worker->queue())) worker->transport()->abort();
  }
}

void TeamCore::connect_host_workers(int node) {
  pool_.start_relay(node);
  const Capture capture =
      info_.loop == LoopMode::while_node ? Capture::anywhere : Capture::outside_conditionals;
  for (const auto& worker : workers_) {
    worker->transport() = make_host_transport(worker->host_, worker->queue(), capture);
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
      const Scoped later(deferred_frees, defers_frees_ ? &deferred[worker.local_id()] : nullptr);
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
    if (usable && info_.workers > 1 && !pool_.is_cut()) recover();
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
  return transport && tape_of(worker.queue()) == nullptr ? transport->links() : nullptr;
}

}  // namespace rondo::detail

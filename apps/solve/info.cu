// `rondo info`: what a job would run on, and whether its reductions and halos work.

#include "commands.hpp"
#include "links.hpp"
#include "pinning.hpp"
#include "publish.hpp"
#include "rondo/runtime.hpp"
#include "runtime/gpu.hpp"
#include "signals.hpp"

namespace rondo::app {
namespace {

constexpr std::int64_t kEach = 1000;

/// Consecutive numbers. Joining two keeps that only if they come in order.
struct Run {
  std::int64_t first;
  std::int64_t count;
};

struct Join {
  RONDO_HD Run operator()(const Run& a, const Run& b) const {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    return {a.first + a.count == b.first ? a.first : -1, a.count + b.count};
  }
};

void try_reductions(Worker& worker, InfoResult& result) {
  Queue& queue = worker.queue();
  const std::int64_t first = kEach * worker.id();
  const std::int64_t count = kEach * worker.team_size();
  Buffer<std::int64_t> total(queue, 1);
  Buffer<Run> joined(queue, 1);
  ReduceWorkspace<std::int64_t> for_sum(worker);
  ReduceWorkspace<Run> for_join(worker);
  worker.barrier();
  reduce(for_sum, generated(kEach, [=] RONDO_HD(std::int64_t i) { return first + i; }),
         total.data());
  reduce(for_join,
         generated(kEach,
                   [=] RONDO_HD(std::int64_t i) {
                     return Run{first + i, 1};
                   }),
         joined.data(), in_order(Join{}), Run{}, Run{});
  const Run whole = queue.read(joined)[0];
  result.all_reduce = host_comm(worker).all(queue.read(total)[0] == count * (count - 1) / 2);
  result.all_gather = host_comm(worker).all(whole.first == 0 && whole.count == count);
}

std::vector<std::string> list_devices(Worker& worker) {
  HostComm& host = host_comm(worker);
  std::string line = "worker " + std::to_string(worker.id()) + ": " +
                     detail::rank_and_host(host.pool().rank()) + ", ";
  if (const Device device = worker.device(); device.is_gpu()) {
    const detail::GpuFacts& gpu = detail::gpu_facts(device.ordinal);
    line += "GPU " + std::to_string(device.ordinal) + " (" + gpu.name + ", " +
            std::to_string(gpu.memory >> 20) + " MiB)";
  } else {
    line += "a host thread";
  }
  line += ", CPUs " + allowed_cpus();
  std::vector<std::string> lines;
  for (const auto& [from, text] : host.exchange<char>({{0, {line.begin(), line.end()}}})) {
    lines.emplace_back(text.begin(), text.end());
  }
  return lines;
}

}  // namespace

ExitStatus run_info(Team& team, const Job& job) {
  InfoResult result;
  const Unstoppable while_timed(team);  // Else the mpi transport meets before each operation.
  team.run([&](Worker& worker) {
    InfoResult mine{list_devices(worker),
                    worker.id() == 0 ? to_string(HostFeed(worker.queue()).access()) : ""};
    try_reductions(worker, mine);
    if (worker.team_size() > 1) mine.links = try_links(worker);
    if (worker.local_id() == 0) result = mine;
  });
  publish(team, job.whole.json, result);
  const bool halos = !result.links || result.links->halo;
  return result.all_reduce && result.all_gather && halos ? kSuccess : kFailed;
}

}  // namespace rondo::app

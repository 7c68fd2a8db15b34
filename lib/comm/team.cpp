#include "rondo/comm/team.hpp"

#include <array>

#include "comm/rank_groups.hpp"
#include "comm/team_core.hpp"
#include "runtime/fail.hpp"

namespace rondo {

const char* to_string(Backend backend) { return backend == Backend::cuda ? "cuda" : "host"; }

const char* to_string(TransportKind transport) {
  return transport == TransportKind::nccl   ? "nccl"
         : transport == TransportKind::peer ? "peer"
                                            : "mpi";
}

const char* to_string(LoopMode mode) {
  constexpr std::array kNames{"while", "replay", "stream", "resident"};
  return kNames.at(static_cast<std::size_t>(mode));
}

Worker::Worker(HostComm& host, Device device) : Worker(host, std::make_shared<Queue>(device)) {}

Worker::Worker(HostComm& host, std::shared_ptr<Queue> queue)
    : host_(host), queue_(std::move(queue)), comm_(*queue_, host.id(), host.size()) {
  if (host.size() > 1) alone_.reset(new Worker(host.alone(), queue_));
}

Worker::~Worker() = default;

int Worker::local_id() const { return host_.place(); }

void Worker::barrier() {
  refuse_in_recording(*detail::stream_of(*queue_), "a barrier");
  host_.barrier();
}

LoopOptions Worker::loop_options(std::int64_t limit) {
  return {loop_mode_, limit, [this] { barrier(); }};
}

Team::Team(const TeamOptions& options) : Team(MPI_COMM_WORLD, options) {}

Team::Team(MPI_Comm comm, const TeamOptions& options) {
  const detail::NoTraps no_traps;
  core_ = std::make_shared<detail::TeamCore>(comm, options, detail::place_workers(comm, options));
}

Team::Team(std::shared_ptr<detail::TeamCore> core, std::shared_ptr<detail::RankGroups> groups)
    : core_(std::move(core)), groups_(std::move(groups)) {}

detail::TeamCore& Team::core() const { return groups_ ? *groups_->ungrouped().core_ : *core_; }

void Team::run(const std::function<void(Worker&)>& work) {
  core().run([&](Worker& worker) {
    work(worker);
    worker.barrier();  // First: if one has failed, the others' devices may be waiting for it.
    worker.queue().synchronize();
  });
}

void detail::enqueue_on_workers(Team& team, const std::function<void(Worker&)>& work) {
  core_of(team).run(work);
}

const TeamInfo& Team::info() const { return groups_ ? groups_->info() : core_->info(); }

int Team::rank() const { return (groups_ ? groups_->ranks() : core_->pool()).rank(); }

int Team::local_workers() const { return groups_ ? 1 : core_->pool().workers_here(); }

Worker& Team::worker(int local_id) {
  if (local_id < 0 || local_id >= local_workers()) {
    reject("this rank's workers are 0 to {}, not {}", local_workers() - 1, local_id);
  }
  if (groups_ && !groups_->has_ungrouped()) {
    reject("ranks that share a GPU have workers of their own only after their team's first run");
  }
  return core().worker(local_id);
}

}  // namespace rondo

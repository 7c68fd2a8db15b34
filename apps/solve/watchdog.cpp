#include "watchdog.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>

#include "commands.hpp"

namespace rondo::app {
namespace {

constexpr std::chrono::duration<double> kRound(0.1);
// MPI, CUDA and NCCL take seconds to start and to end, and show no sign of life meanwhile.
constexpr double kLeastForStarting = 20;
// A rank that waits for this one can say more, and so can a worker that is giving up.
constexpr double kOthersLead = 1;
constexpr double kForGivingUp = 5;

}  // namespace

Watchdog::Watchdog(double timeout) : timeout_(timeout) {
  if (timeout > 0) thread_ = std::jthread([this](const std::stop_token& stop) { patrol(stop); });
}

void Watchdog::set_rank(int rank) {
  const std::lock_guard lock(mutex_);
  rank_ = rank;
}

void Watchdog::await(std::string what) {
  const std::lock_guard lock(mutex_);
  awaited_ = std::move(what);
  overdue_seconds_ = 0;
  pool_ = nullptr;
  workers_.clear();
}

void Watchdog::watch(Team& team) {
  team.run([&](Worker&) {
    const std::lock_guard lock(mutex_);
    workers_.push_back({detail::CpuUse(pthread_self())});
  });
  watch(core_of(team).pool());
}

void Watchdog::watch(const detail::WorkerPool& pool) {
  const std::lock_guard lock(mutex_);
  overdue_seconds_ = 0;
  pool_ = &pool;
}

// Rounds are counted, not the time: that would go on while the job is suspended.
void Watchdog::patrol(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::condition_variable_any alarm;
  while (!alarm.wait_for(lock, stop, kRound, [&] { return stop.stop_requested(); })) {
    const std::string why = complaint(kRound.count());
    if (why.empty()) continue;
    fmt::print(stderr, "rondo: {} gave up waiting for {}\n", detail::rank_and_host(rank_), why);
    _exit(kFailed);
  }
}

std::string Watchdog::complaint(double seconds) {
  if (pool_ == nullptr) {
    const double limit = std::max(timeout_, kLeastForStarting);
    overdue_seconds_ += seconds;
    return overdue_seconds_ > limit ? fmt::format("{} after {:g} s", awaited_, limit) : "";
  }
  if (pool_->heartbeat().stuck() && (overdue_seconds_ += seconds) > kForGivingUp) {
    return "its own workers to end: " + pool_->heartbeat().reason();
  }
  for (Watched& worker : workers_) {
    const bool is_well = worker.use.has_risen() || !pool_->busy();
    worker.still_seconds = is_well ? 0 : worker.still_seconds + seconds;
    if (worker.still_seconds > timeout_ + kOthersLead) {
      return fmt::format("a file system or a driver, which has blocked a worker for {:g} s",
                         timeout_);
    }
  }
  return {};
}

}  // namespace rondo::app

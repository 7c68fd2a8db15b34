#pragma once

#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "comm/team_core.hpp"
#include "runtime/background.hpp"

namespace rondo::app {

/// Ends the process where the team's own waits cannot: in a call that blocks. It has a thread of
/// its own, and with a timeout of 0 does nothing.
class Watchdog {
 public:
  explicit Watchdog(double timeout);

  void set_rank(int rank);
  /// From now on the process is in calls that block until `what` happens.
  void await(std::string what);
  /// From now on, until the next `await`, the team's workers must keep running.
  void watch(Team& team);
  /// The same, on a rank that has no workers.
  void watch(const detail::WorkerPool& pool);

 private:
  struct Watched {
    detail::CpuUse use;
    double still_seconds = 0;
  };

  void patrol(const std::stop_token& stop);
  /// After `seconds` more: why the process must end, if it must.
  std::string complaint(double seconds);

  double timeout_;
  std::mutex mutex_;
  int rank_ = -1;
  std::string awaited_;
  double overdue_seconds_ = 0;
  const detail::WorkerPool* pool_ = nullptr;
  std::vector<Watched> workers_;
  std::jthread thread_;
};

}  // namespace rondo::app

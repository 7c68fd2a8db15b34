#pragma once

#include <atomic>

#include "comm/shared_memory.hpp"
#include "comm/team_core.hpp"
#include "runtime/wait.hpp"
#include "settings.hpp"

namespace rondo::app {

/// Before any thread is started. From then on SIGTERM, SIGINT and SIGUSR1 only set
/// `caught_signal`; but SIGINT to a process that is slow to stop ends it.
void catch_signals();
/// The last of them, or 0.
const std::atomic<int>& caught_signal();

/// These start and end MPI such that a signal can stop PT-Scotch, which calls it.
void start_mpi_for(const Job& job);
void end_mpi(int status);

using detail::is_stop;

/// For its life, a signal makes the team's work throw: see `WorkerPool::stop_when`.
class Stoppable {
 public:
  explicit Stoppable(Team& team);

 private:
  void watch(std::string_view what, double seconds);

  detail::WorkerPool& pool_;
  bool has_told_ = false;
  detail::Watch watch_;
};

/// Suspends that, for work that stops in its own way or is better finished.
class Unstoppable {
 public:
  explicit Unstoppable(Team& team) : pool_(core_of(team).pool()), flag_(pool_.stop_when(nullptr)) {}
  ~Unstoppable() { pool_.stop_when(flag_); }
  Unstoppable(const Unstoppable&) = delete;
  Unstoppable& operator=(const Unstoppable&) = delete;

 private:
  detail::WorkerPool& pool_;
  const std::atomic<int>* flag_;
};

/// For its life, a signal to any rank of a group counts as one to all of them.
class SharedSignals {
 public:
  /// Collective.
  SharedSignals(HostComm& ranks, int leader);

 private:
  detail::SharedMemory flag_;
  detail::Watch watch_;
};

}  // namespace rondo::app

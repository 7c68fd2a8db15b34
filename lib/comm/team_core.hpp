#pragma once

#include <cfenv>
#include <memory>
#include <thread>
#include <vector>

#include "comm/host_comm.hpp"
#include "comm/placement.hpp"
#include "rondo/comm/team.hpp"

namespace rondo::detail {

/// Masks floating-point traps for the life of the object, then puts back the caller's traps and
/// flags. Threads started meanwhile keep the mask.
class NoTraps {
 public:
  NoTraps() { std::feholdexcept(&callers_); }
  ~NoTraps() { std::fesetenv(&callers_); }
  NoTraps(const NoTraps&) = delete;
  NoTraps& operator=(const NoTraps&) = delete;

 private:
  std::fenv_t callers_{};
};

/// The message of the error that `work` throws; empty if it throws none.
std::string obstacle_to(const std::function<void()>& work);

/// Whether the queue's work ends within a few seconds.
bool drains(Queue& queue);

class TeamCore {
 public:
  using Work = std::function<void(Worker&)>;

  TeamCore(MPI_Comm comm, const TeamOptions& options, const Placement& placement);
  ~TeamCore();
  TeamCore(const TeamCore&) = delete;
  TeamCore& operator=(const TeamCore&) = delete;

  /// Runs `work` on every worker, and leaves the queues working.
  void run(const Work& work);

  [[nodiscard]] const TeamInfo& info() const { return info_; }
  [[nodiscard]] std::optional<LoopMode> asked_loop() const { return asked_loop_; }
  void warn(std::string sentence) { info_.warnings.push_back(std::move(sentence)); }
  /// For the leaders of groups, who work for more ranks than their own.
  void count_ranks(int ranks) { info_.ranks = ranks; }
  [[nodiscard]] WorkerPool& pool() { return pool_; }
  [[nodiscard]] Worker& worker(int place) { return *workers_.at(place); }
  /// To put one in place, or another in front of it, as a profiler does.
  static std::shared_ptr<Transport>& transport_of(Worker& worker) { return worker.transport(); }

 private:
  friend class GpuConnection;

  void connect_host_workers(int node);
  void warn_of_few_cores();
  void on_devices(const Work& work);
  void recover();

  WorkerPool pool_;
  TeamInfo info_;
  std::optional<LoopMode> asked_loop_;
  bool defers_frees_ = false;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::vector<std::jthread> preloads_;
};

}  // namespace rondo::detail

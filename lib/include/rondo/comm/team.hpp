#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rondo/comm/communicator.hpp"
#include "rondo/runtime/device.hpp"
#include "rondo/runtime/loop_options.hpp"
#include "rondo/runtime/queue.hpp"

namespace rondo {
namespace detail {
class HostComm;
class RankGroups;
class TeamCore;
}  // namespace detail

enum class TransportKind { nccl, peer, mpi };

RONDO_API const char* to_string(Backend backend);
RONDO_API const char* to_string(TransportKind transport);
RONDO_API const char* to_string(LoopMode mode);

/// What is left unset is chosen; what is set and cannot be had is an error. `backend`, `transport`
/// and `loop` must be the same on every rank.
struct TeamOptions {
  std::optional<Backend> backend;
  /// This rank's workers. 0: its share of the node's GPUs, or one on the host. More workers than
  /// that share its GPUs, as logical devices.
  int devices = 0;
  /// Instead, a CUDA ordinal for each worker.
  std::vector<int> gpus;
  std::optional<TransportKind> transport;
  std::optional<LoopMode> loop;
  /// Seconds after which a wait gives up, if a rank has been silent or nothing has moved. With 0
  /// the host waits for ever, and a kernel for an hour.
  double timeout = 0;
  /// The library leaves the environment alone. A program that gives POSIX's `setenv` here lets the
  /// team set what CUDA and NCCL need in a process with several workers.
  int (*set_variable)(const char* name, const char* value, int overwrite) = nullptr;
};

/// What a team runs on, and why.
struct TeamInfo {
  Backend backend = Backend::host;
  TransportKind transport = TransportKind::mpi;
  LoopMode loop = LoopMode::stream;
  std::string backend_reason;
  std::string transport_reason;
  std::string loop_reason;
  int nodes = 1;
  int ranks = 1;
  int workers = 1;
  int gpus = 0;  ///< Physical ones.
  std::string gpu_name;
  std::string nccl_version;  ///< Where NCCL is in use.
  std::vector<std::string> warnings;
};

/// One device of the team, and the thread that drives it.
class RONDO_API Worker {
 public:
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// From 0 to `team_size()`, rank after rank.
  [[nodiscard]] int id() const { return comm_.id(); }
  [[nodiscard]] int team_size() const { return comm_.size(); }
  /// Among the workers of its rank.
  [[nodiscard]] int local_id() const;
  [[nodiscard]] Device device() const { return queue_->device(); }
  [[nodiscard]] Queue& queue() { return *queue_; }
  [[nodiscard]] Communicator& comm() { return comm_; }

  /// The threads of all workers meet; the devices are not waited for.
  void barrier();

  /// For a `Loop` that all workers run together: the team's mode, and a barrier once it is built.
  [[nodiscard]] LoopOptions loop_options(
      std::int64_t limit = std::numeric_limits<std::int64_t>::max());

 private:
  friend class detail::TeamCore;
  friend detail::HostComm& host_comm(Worker& worker) { return worker.host_; }
  /// The same device and queue as a team of one, for work that every worker repeats.
  friend Worker& alone(Worker& worker) { return worker.alone_ ? *worker.alone_ : worker; }
  Worker(detail::HostComm& host, Device device);
  Worker(detail::HostComm& host, std::shared_ptr<Queue> queue);
  std::shared_ptr<detail::Transport>& transport() { return comm_.transport_; }

  detail::HostComm& host_;
  std::shared_ptr<Queue> queue_;
  Communicator comm_;
  std::unique_ptr<Worker> alone_;
  LoopMode loop_mode_ = LoopMode::stream;
};

/// All the workers of a job. Making one is collective, and starts MPI unless the program has. Use
/// it from the thread that may call MPI. Copies share the workers.
class RONDO_API Team {
 public:
  explicit Team(const TeamOptions& options = {});
  /// Works on a duplicate of `comm`. With MPI_COMM_SELF it neither starts MPI nor calls it.
  explicit Team(MPI_Comm comm, const TeamOptions& options = {});

  /// Collective: runs `work` on every worker, the first on this thread, with its device current,
  /// and waits for their queues. If any worker throws, every rank throws the same `Error`.
  void run(const std::function<void(Worker&)>& work);

  [[nodiscard]] const TeamInfo& info() const;
  [[nodiscard]] int rank() const;
  [[nodiscard]] int local_workers() const;
  /// Outside `run`, for its queue: to allocate, launch and read, but not to communicate.
  [[nodiscard]] Worker& worker(int local_id);

 private:
  friend class detail::RankGroups;
  friend detail::TeamCore& core_of(const Team& team) { return team.core(); }
  Team(std::shared_ptr<detail::TeamCore> core, std::shared_ptr<detail::RankGroups> groups);
  [[nodiscard]] detail::TeamCore& core() const;

  /// It has one of these. The second is for a solver whose ranks share GPUs.
  std::shared_ptr<detail::TeamCore> core_;
  std::shared_ptr<detail::RankGroups> groups_;
};

namespace detail {
/// `Team::run` that leaves the queues working.
RONDO_API void enqueue_on_workers(Team& team, const std::function<void(Worker&)>& work);
}  // namespace detail

}  // namespace rondo

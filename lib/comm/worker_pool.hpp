#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "comm/heartbeat.hpp"
#include "comm/mpi_link.hpp"
#include "comm/relay/mpi_relay.hpp"
#include "rondo/runtime/error.hpp"

namespace rondo::detail {

class HostComm;

/// Two workers' places in their ranks share an MPI tag, of which the standard promises 15 bits.
inline constexpr int kMaxWorkersPerRank = 128;

inline constexpr const char* kStoppedBySignal = "stopped by a signal";

/// Whether every worker has thrown `error` because one saw its flag: see `WorkerPool::stop_when`.
inline bool is_stop(const Error& error) {
  return std::string_view(error.what()) == kStoppedBySignal;
}

/// An error of one worker, at `depth` nested calls of `HostComm::attempt`.
struct Failure {
  Error error;
  int depth;
  /// It only follows from another worker's error, which is the one to report.
  bool secondary = false;
};

/// A failure that every worker has learnt of, and now throws.
class AgreedError : public Error {
 public:
  explicit AgreedError(const Failure& failure) : Error(failure.error), depth_(failure.depth) {}
  [[nodiscard]] int depth() const { return depth_; }

 private:
  int depth_;
};

/// Ends a wait for a worker that has failed.
class Interrupted : public Error {
 public:
  using Error::Error;
};

/// What `WorkerPool::run` throws.
class WorkerError : public Error {
 public:
  WorkerError(const Error& error, std::string origin, bool agreed)
      : Error(error), origin_(std::move(origin)), agreed_(agreed) {}

  /// The rank and host that it came from; empty in a job of one rank.
  [[nodiscard]] const std::string& origin() const { return origin_; }
  /// Whether the other ranks know of it.
  [[nodiscard]] bool agreed() const { return agreed_; }

 private:
  std::string origin_;
  bool agreed_;
};

/// The threads of one rank, and their way to the other ranks. The first is the caller's own thread,
/// and the only one that calls MPI.
///
/// A worker that fails comes to the next meeting with its error, and all throw it. Where others
/// wait for it elsewhere (in a transport), an alarm ends their waits; messages are then half
/// delivered, so the pool is broken and takes no more work.
class WorkerPool {
 public:
  /// Collective. The longest `timeout` of any rank counts, and 0 waits for ever.
  WorkerPool(MPI_Comm comm, int workers_here, double timeout = 0);
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// Collective: runs `work` on every worker. If any throws, every rank throws the same `Error`.
  void run(const std::function<void(HostComm&)>& work);

  /// Collective, outside `run`. From then on the first worker relays whenever it waits.
  void start_relay(int node) { relay_ = std::make_unique<MpiRelay>(*this, node); }
  [[nodiscard]] MpiRelay& relay() const { return *relay_; }

  /// Of the ranks. Duplicate it before use.
  [[nodiscard]] MPI_Comm comm() const { return link_.handle(); }
  [[nodiscard]] int rank() const { return link_.rank(); }
  [[nodiscard]] int ranks() const { return link_.size(); }
  [[nodiscard]] int workers() const { return first_workers_.back(); }
  [[nodiscard]] int workers_here() const { return static_cast<int>(arguments_.size()); }
  [[nodiscard]] int first_worker(int rank) const { return first_workers_[rank]; }
  [[nodiscard]] int rank_of(int worker) const;
  [[nodiscard]] bool broken() const { return broken_; }
  [[nodiscard]] bool is_cut() const { return link_.is_cut(); }
  [[nodiscard]] bool busy() const { return working_ != 0; }
  void give_up() { broken_ = true; }
  [[nodiscard]] HostComm& member(int place) { return *members_[place]; }
  [[nodiscard]] const Heartbeat& heartbeat() const { return heartbeat_; }

  /// Collective, outside `run`. Once `*flag` is set on any rank, every worker throws
  /// `kStoppedBySignal` at its next pulse or meeting. Meanwhile the host backend meets before
  /// each operation, so nothing is left half delivered and the pool stays whole; on GPUs, a
  /// pulse must be followed by a meeting. Null, or a `run` that fails, ends that. Returns the flag
  /// before.
  const std::atomic<int>* stop_when(const std::atomic<int>* flag);

 private:
  friend class HostComm;

  /// What the first worker does for all at a meeting, given what each brought.
  using Action = std::function<void(std::span<void* const>)>;
  enum class Agreement { skip, seek };

  void meet(int place, void* argument, Agreement agreement, const Action& action);
  void meet_after_failure(int place, const Failure& failure);
  void lead_meeting(Agreement agreement, const Action& action);
  std::optional<Failure> agree(std::optional<Failure> mine);
  [[nodiscard]] bool is_stopping(int place) const;
  void raise_alarm();
  void watch(int place, std::string_view what, double seconds);
  void thread_main(int place);
  std::optional<Error> work_as(int place, const std::function<void(HostComm&)>& work);
  void join_threads();

  MpiLink link_;
  MpiLink verdicts_;                // Apart from link_, where an operation may have been given up.
  std::vector<int> first_workers_;  ///< Of each rank, and then the number of workers.
  std::unique_ptr<MpiRelay> relay_;
  Heartbeat heartbeat_;
  std::vector<std::unique_ptr<HostComm>> members_;

  std::vector<void*> arguments_;
  std::vector<std::optional<Failure>> failures_;
  std::atomic<int> arrived_ = 0;
  std::atomic<std::uint64_t> meetings_ = 0;
  std::optional<Failure> verdict_;
  std::string origin_;
  bool agreed_ = true;
  std::vector<char> in_meeting_;
  bool agreeing_ = false;

  std::atomic<bool> failed_here_ = false;
  std::atomic<bool> failed_elsewhere_ = false;
  std::atomic<bool> broken_ = false;
  bool alarm_raised_ = false;

  std::mutex mutex_;
  std::condition_variable wake_;
  const std::function<void(HostComm&)>* work_ = nullptr;
  std::uint64_t jobs_ = 0;
  bool quitting_ = false;
  std::atomic<int> working_ = 0;
  std::vector<std::thread> threads_;
};

}  // namespace rondo::detail

#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "comm/mpi_link.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {

/// "rank 3 on HOST", for this process. A rank that is not yet known is negative.
std::string rank_and_host(int rank);

/// Tells a slow job from a stuck one. Each rank sends beats to its neighbours in a binary tree,
/// whether it waits or works. A job is stuck when a neighbour is silent, or when no rank has taken
/// a step. Only time in which this rank was listening counts, so a job survives being suspended.
class Heartbeat {
 public:
  /// The same `timeout` on every rank; with 0 it does nothing.
  Heartbeat(MpiLink& link, double timeout);
  ~Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  /// Gives it a timeout, unless it has one.
  void start(double timeout);

  /// From any worker, often. Only the first, which may call MPI, sends and receives.
  void tick(bool is_first);

  /// For the first worker. A wish to stop spreads with the beats, to ranks that come to no meeting.
  /// Beats may come late, so it names the piece of work, which all ranks count alike from 1.
  void spread_stop(std::uint64_t job) { stopped_job_ = std::max(stopped_job_.load(), job); }
  [[nodiscard]] bool heard_of_stop(std::uint64_t job) const { return stopped_job_ == job; }

  /// For good, once true.
  [[nodiscard]] bool stuck() const { return stuck_; }
  /// Of a stuck job.
  [[nodiscard]] const std::string& reason() const { return reason_; }
  [[nodiscard]] bool lost_a_rank() const { return stuck_ && lost_a_rank_; }

  /// For the first worker: says which neighbour has been silent for `seconds`, if one has.
  [[nodiscard]] std::string silence(double seconds) const;

 private:
  struct Beat {
    /// Rises with each step of any rank, as a Lamport clock does.
    std::int64_t news = 0;
    std::uint64_t stopped_job = 0;
    bool is_last = false;
    std::array<char, 87> sender{};
  };
  struct Neighbour {
    int rank;
    Beat heard{};
    double silent_seconds = 0;
    std::shared_ptr<Beat> sent = std::make_shared<Beat>();
    MPI_Request sending = MPI_REQUEST_NULL;
  };

  double time_listened(Clock::time_point& last) const;
  bool send(Neighbour& to, bool is_last);
  void receive();
  void part();

  MpiLink& link_;
  double timeout_ = 0;
  double interval_ = 0;
  Beat mine_;
  std::vector<Neighbour> neighbours_;

  std::mutex mutex_;
  Clock::time_point last_tick_ = Clock::now(), last_beat_{};
  std::uint64_t steps_seen_ = 0;
  double idle_seconds_ = 0;
  std::string reason_;
  bool lost_a_rank_ = false;
  std::atomic<bool> stuck_ = false;
  std::atomic<std::uint64_t> stopped_job_ = 0;
};

}  // namespace rondo::detail

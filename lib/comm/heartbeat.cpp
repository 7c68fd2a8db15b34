#include "comm/heartbeat.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <utility>

namespace rondo::detail {
namespace {

constexpr int kBeatTag = 2;
// News must cross the tree within a timeout, and a stop within about a second: 24 hops for 4,096
// ranks.
constexpr double kBeatsPerTimeout = 32;
constexpr double kLongestInterval = 0.05;
constexpr double kPartingSeconds = 1;

}  // namespace

std::string rank_and_host(int rank) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return fmt::format("{} on {}", rank < 0 ? "a rank" : fmt::format("rank {}", rank), host.data());
}

Heartbeat::Heartbeat(MpiLink& link, double timeout) : link_(link) { start(timeout); }

void Heartbeat::start(double timeout) {
  if (timeout_ > 0 || timeout == 0) return;
  timeout_ = timeout;
  interval_ = std::min(timeout / kBeatsPerTimeout, kLongestInterval);
  const int rank = link_.rank();
  rank_and_host(rank).copy(mine_.sender.data(), mine_.sender.size() - 1);
  if (rank > 0) neighbours_.push_back({(rank - 1) / 2});
  for (const int child : {2 * rank + 1, 2 * rank + 2}) {
    if (child < link_.size()) neighbours_.push_back({child});
  }
}

Heartbeat::~Heartbeat() {
  try {
    if (!neighbours_.empty() && !mpi_finalized()) part();
  } catch (...) {
    link_.never_free();
  }
  for (const Neighbour& other : neighbours_) {
    if (other.sending != MPI_REQUEST_NULL) abandon(other.sent);
  }
}

// A beat that nobody received could turn up in a later communicator that reuses this one's number.
void Heartbeat::part() {
  const auto start = Clock::now();
  bool parted = false;
  wait_until("the last beats of other ranks", [&] {
    receive();
    parted = true;
    for (Neighbour& other : neighbours_) parted &= send(other, true) && other.heard.is_last;
    return parted || lost_a_rank() || seconds_since(start) > kPartingSeconds;
  });
  if (!parted) link_.never_free();
}

/// True if the last beat has left.
bool Heartbeat::send(Neighbour& to, bool is_last) {
  int done = 0;
  check_mpi(MPI_Test(&to.sending, &done, MPI_STATUS_IGNORE), "MPI_Test");
  if (done == 0 || to.sent->is_last) return done != 0;
  *to.sent = {mine_.news, stopped_job_, is_last, mine_.sender};
  check_mpi(MPI_Isend(to.sent.get(), sizeof(Beat), MPI_BYTE, to.rank, kBeatTag, link_.handle(),
                      &to.sending),
            "MPI_Isend");
  return false;
}

void Heartbeat::receive() {
  for (Neighbour& other : neighbours_) {
    // A probe that finds nothing may itself bring a message in, so it takes two to be sure.
    for (int misses = 0; misses < 2;) {
      int found = 0;
      check_mpi(MPI_Iprobe(other.rank, kBeatTag, link_.handle(), &found, MPI_STATUS_IGNORE),
                "MPI_Iprobe");
      misses += found == 0;
      if (found == 0) continue;
      check_mpi(MPI_Recv(&other.heard, sizeof(Beat), MPI_BYTE, other.rank, kBeatTag, link_.handle(),
                         MPI_STATUS_IGNORE),
                "MPI_Recv");
      other.silent_seconds = 0;
      spread_stop(other.heard.stopped_job);
      if (other.heard.news > mine_.news) idle_seconds_ = 0;
      mine_.news = std::max(mine_.news, other.heard.news);
    }
  }
}

double Heartbeat::time_listened(Clock::time_point& last) const {
  return std::min(seconds_since(std::exchange(last, Clock::now())), timeout_ / 8);
}

void Heartbeat::tick(bool is_first) {
  if (timeout_ == 0) return;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || stuck_) return;
  idle_seconds_ += time_listened(last_tick_);
  if (const std::uint64_t steps = steps_taken(); std::exchange(steps_seen_, steps) != steps) {
    ++mine_.news;
    idle_seconds_ = 0;
  }
  if (is_first && seconds_since(last_beat_) >= interval_) {
    const double listened = time_listened(last_beat_);
    for (Neighbour& other : neighbours_) other.silent_seconds += listened;
    receive();
    for (Neighbour& other : neighbours_) send(other, false);
    reason_ = silence(timeout_);
    lost_a_rank_ = !reason_.empty();
  }
  // A silent rank's neighbour can name it, so it gets to speak first.
  const double margin = neighbours_.empty() ? 0 : 4 * interval_;
  if (!lost_a_rank_ && idle_seconds_ > timeout_ + margin) {
    reason_ = fmt::format("nothing has moved for {:g} s", timeout_);
  }
  stuck_ = !reason_.empty();
}

std::string Heartbeat::silence(double seconds) const {
  for (const Neighbour& other : neighbours_) {
    if (other.heard.is_last || other.silent_seconds < seconds) continue;
    const std::string name = other.heard.sender.data();
    return fmt::format("{} has been silent for {:.1f} s",
                       name.empty() ? fmt::format("rank {}", other.rank) : name,
                       other.silent_seconds);
  }
  return {};
}

}  // namespace rondo::detail

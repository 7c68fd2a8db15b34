#include "comm/worker_pool.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "comm/host_comm.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

constexpr int kAlarmTag = 1;
// An operation that the failed worker had already joined still completes, and leaves the pool
// whole. This long a wait is taken for one that it will never join.
constexpr double kGraceSeconds = 2;

std::vector<int> count_workers(MpiLink& link, int workers_here) {
  const Bytes all = link.all_gather(to_bytes(std::span<const int>(&workers_here, 1)),
                                    std::vector<std::size_t>(link.size(), sizeof(int)));
  std::vector<int> first = from_bytes<int>(all);
  for (const int count : first) {
    if (count < 1 || count > kMaxWorkersPerRank) {
      reject("a rank has 1 to {} devices, not {}", kMaxWorkersPerRank, count);
    }
  }
  first.push_back(0);
  std::exclusive_scan(first.begin(), first.end(), first.begin(), 0);
  return first;
}

std::string share(MpiLink& link, const std::string& text, int root) {
  return from_bytes<char, std::string>(link.broadcast(to_bytes<char>(text), root));
}

Failure share(MpiLink& link, const std::optional<Failure>& mine, int root) {
  std::string text;
  if (link.rank() == root) {
    text = {static_cast<char>(mine->error.kind()), static_cast<char>(mine->depth)};
    text += mine->error.what();
  }
  text = share(link, text, root);
  return {Error(static_cast<ErrorKind>(text[0]), text.substr(2)), text[1]};
}

}  // namespace

WorkerPool::WorkerPool(MPI_Comm comm, int workers_here, double timeout)
    : link_(comm),
      verdicts_(comm),
      first_workers_(count_workers(link_, workers_here)),
      heartbeat_(verdicts_, link_.all_reduce(timeout, Operation::max)),
      arguments_(workers_here),
      failures_(workers_here),
      in_meeting_(workers_here) {
  for (int place = 0; place < workers_here; ++place) {
    members_.push_back(std::make_unique<HostComm>(*this, place));
  }
  try {
    for (int place = 1; place < workers_here; ++place)
      threads_.emplace_back(&WorkerPool::thread_main, this, place);
  } catch (...) {
    join_threads();
    throw;
  }
}

WorkerPool::~WorkerPool() { join_threads(); }

void WorkerPool::join_threads() {
  {
    const std::lock_guard lock(mutex_);
    quitting_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

int WorkerPool::rank_of(int worker) const {
  const auto next = std::upper_bound(first_workers_.begin(), first_workers_.end(), worker);
  return static_cast<int>(next - first_workers_.begin()) - 1;
}

const std::atomic<int>* WorkerPool::stop_when(const std::atomic<int>* flag) {
  heartbeat_.start(INFINITY);  // The beats carry a stop, also where there is no timeout.
  const std::atomic<int>* const before = member(0).stop_;
  for (const auto& one : members_) one->stop_ = flag;
  return before;
}

bool WorkerPool::is_stopping(int place) const {
  const std::atomic<int>* const flag = members_[place]->stop_;
  return flag != nullptr && (*flag != 0 || heartbeat_.heard_of_stop(jobs_));
}

void WorkerPool::run(const std::function<void(HostComm&)>& work) {
  if (link_.uses_mpi()) start_mpi();
  if (broken_) {
    fail(ErrorKind::failure, "this team was interrupted while it communicated; make a new one");
  }
  if (busy()) reject("this call cannot be made from inside Team::run");
  {
    const std::lock_guard lock(mutex_);
    work_ = &work;
    working_ = workers_here();
    ++jobs_;
  }
  wake_.notify_all();
  const std::optional<Error> error = work_as(0, work);
  wait_until("the rank's other workers", [&] { return working_ == 1; });
  working_ = 0;
  if (error) throw WorkerError(*error, origin_, agreed_);
}

void WorkerPool::thread_main(int place) {
  for (std::uint64_t done = 0;; ++done) {
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return quitting_ || jobs_ > done; });
      if (quitting_) return;
    }
    work_as(place, *work_);
    --working_;
  }
}

std::optional<Error> WorkerPool::work_as(int place, const std::function<void(HostComm&)>& work) {
  const Watch duties([&](std::string_view what, double seconds) { watch(place, what, seconds); });
  HostComm& comm = member(place);
  std::optional<Error> error;
  try {
    error = comm.attempt([&] { work(comm); });
  } catch (const Error& outermost) {
    error = outermost;
  }
  if (error) comm.stop_ = nullptr;
  return error;
}

void WorkerPool::watch(int place, std::string_view what, double seconds) {
  heartbeat_.tick(place == 0);
  if (place == 0) {
    if (is_stopping(0)) heartbeat_.spread_stop(jobs_);
    if (relay_ && !broken_) relay_->progress();
    if (failed_here_) raise_alarm();
    if (seconds > kGraceSeconds && ranks() > 1) {
      int found = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, kAlarmTag, verdicts_.handle(), &found, MPI_STATUS_IGNORE);
      if (found != 0) failed_elsewhere_ = true;
    }
  }
  if (in_meeting_[place] != 0) return;  // The rank's own workers always come.
  const bool leaves_no_message = what == kOwnWork || what == kReading;
  if (leaves_no_message && is_stopping(place) && std::uncaught_exceptions() == 0) {
    throw Error(ErrorKind::failure, kStoppedBySignal);
  }
  const bool agreeing = place == 0 && agreeing_;
  const bool may_yet_agree = agreeing && seconds < kGraceSeconds && !heartbeat_.lost_a_rank();
  if (heartbeat_.stuck() && !may_yet_agree) {
    broken_ = true;
    fail(ErrorKind::failure, "{} gave up waiting for {}: {}", rank_and_host(rank()), what,
         heartbeat_.reason());
  }
  if (seconds > kGraceSeconds && (failed_here_ || failed_elsewhere_) && !agreeing) {
    if (!leaves_no_message) broken_ = true;
    throw Interrupted(ErrorKind::failure, "another worker failed");
  }
}

void WorkerPool::raise_alarm() {
  if (std::exchange(alarm_raised_, true)) return;
  for (int other = 0; other < ranks(); ++other) {
    if (other == rank()) continue;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(nullptr, 0, MPI_BYTE, other, kAlarmTag, verdicts_.handle(), &request);
    MPI_Request_free(&request);
  }
}

void WorkerPool::meet_after_failure(int place, const Failure& failure) {
  failures_[place] = failure;
  failed_here_ = true;
  meet(place, nullptr, Agreement::seek, nullptr);
}

void WorkerPool::meet(int place, void* argument, Agreement agreement, const Action& action) {
  arguments_[place] = argument;
  in_meeting_[place] = 1;
  if (place == 0) {
    lead_meeting(agreement, action);
  } else {
    const std::uint64_t meeting = meetings_;
    ++arrived_;
    wait_until("the rank's first worker", [&] { return meetings_ != meeting; });
    in_meeting_[place] = 0;
  }
  if (verdict_) throw AgreedError(*verdict_);
}

void WorkerPool::lead_meeting(Agreement agreement, const Action& action) {
  wait_until("the rank's other workers", [&] { return arrived_ == workers_here() - 1; });
  in_meeting_[0] = 0;
  std::optional<Failure> mine;
  for (std::optional<Failure>& failure : failures_) {
    if (failure && (!mine || (mine->secondary && !failure->secondary))) mine = failure;
    failure.reset();
  }
  if (!mine && agreement == Agreement::seek && is_stopping(0)) {
    mine = Failure{Error(ErrorKind::failure, kStoppedBySignal), 0};
  }
  verdict_ = mine || agreement == Agreement::seek ? agree(mine) : std::nullopt;
  if (!verdict_ && action) {
    try {
      action(arguments_);
    } catch (...) {
      broken_ = broken_ || ranks() > 1;
      verdict_ = agree(current_failure(0));
    }
  }
  arrived_ = 0;
  ++meetings_;
}

std::optional<Failure> WorkerPool::agree(std::optional<Failure> mine) {
  std::optional<Failure> verdict = mine;
  if (ranks() > 1) {
    agreeing_ = true;
    try {
      if (mine) raise_alarm();
      const std::int64_t alarms = verdicts_.all_reduce(mine ? 1 : 0, Operation::plus);
      if (alarms > 0) {
        const std::int64_t standing = !mine ? 2 : mine->secondary ? 1 : 0;
        const std::int64_t first =
            verdicts_.all_reduce(standing * ranks() + rank(), Operation::min);
        const auto root = static_cast<int>(first % ranks());
        verdict = share(verdicts_, mine, root);
        origin_ = share(verdicts_, rank_and_host(rank()), root);
        broken_ = verdicts_.all_reduce(broken_ ? 1 : 0, Operation::max) != 0;
        for (std::int64_t unread = alarms - (mine ? 1 : 0); unread > 0; --unread) {
          MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, kAlarmTag, verdicts_.handle(),
                   MPI_STATUS_IGNORE);
        }
      }
    } catch (...) {
      broken_ = true;
      agreed_ = false;
      origin_ = rank_and_host(rank());
      verdict = mine && !mine->secondary ? *mine : current_failure(0);
    }
    agreeing_ = false;
  }
  if (verdict && broken_) verdict->depth = 0;  // Nobody may catch it and carry on.
  failed_here_ = failed_elsewhere_ = alarm_raised_ = false;
  return verdict;
}

}  // namespace rondo::detail

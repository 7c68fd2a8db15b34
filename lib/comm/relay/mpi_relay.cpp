#include "comm/relay/mpi_relay.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "comm/worker_pool.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

constexpr std::size_t kLongestPiece = std::size_t{1} << 30;

/// Calls `visit(worker, data, bytes)` for pieces that MPI can count.
template <class Visit>
void for_each_piece(std::span<const Message> messages, Visit visit) {
  for (const Message& message : messages) {
    for (std::size_t at = 0; at < message.bytes; at += kLongestPiece) {
      visit(message.worker, static_cast<std::byte*>(message.data) + at,
            mpi_count(std::min(kLongestPiece, message.bytes - at)));
    }
  }
}

bool all_complete(std::span<MPI_Request> requests) {
  if (std::ranges::count(requests, MPI_REQUEST_NULL) == std::ssize(requests)) return true;
  int done = 0;
  check_mpi(MPI_Testall(mpi_count(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE),
            "MPI_Testall");
  return done != 0;
}

}  // namespace

MpiRelay::MpiRelay(const WorkerPool& pool, int node)
    : pool_(pool), link_(pool.comm()), node_(link_.split(node)), desks_(pool.workers_here()) {
  const int nodes = link_.all_reduce(node_->rank() == 0 ? 1 : 0, Operation::plus);
  if (nodes == 1 || nodes == link_.size()) {
    node_.reset();
  } else {
    across_ = link_.split(node_->rank() == 0 ? 0 : MPI_UNDEFINED);
  }
}

MpiRelay::~MpiRelay() {
  for (Desk& desk : desks_) {
    if (desk.active) abandon(std::const_pointer_cast<RelayOrder>(desk.active));
  }
  if (combination_->stage > 0) abandon(combination_);
}

Pinned<Doorbell> MpiRelay::doorbell(int place, Queue& queue) {
  Desk& desk = desks_[place];
  const std::lock_guard lock(desk.mutex);
  if (desk.bell.size() == 0) desk.bell = {queue, 1};
  return desk.bell;
}

std::uint64_t MpiRelay::enter(int place, const std::shared_ptr<const RelayOrder>& order) {
  Desk& desk = desks_[place];
  const std::lock_guard lock(desk.mutex);
  // Now and then, so that a graph of many orders is made in linear time.
  if (++desk.tickets % (desk.orders.size() + 1) == 0) {
    std::erase_if(desk.orders, [](const auto& entry) { return entry.second.expired(); });
  }
  desk.orders[desk.tickets] = order;
  return desk.tickets;
}

void MpiRelay::progress() {
  for (int place = 0; place < std::ssize(desks_); ++place) take_order(place);
  advance_collective();
  for (int place = 0; place < std::ssize(desks_); ++place) {
    Desk& desk = desks_[place];
    if (desk.active && advance_messages(place) && !desk.awaits_collective()) finish_order(desk);
  }
}

int MpiRelay::tag(int from, int to) const {
  const auto place = [&](int worker) { return worker - pool_.first_worker(pool_.rank_of(worker)); };
  return place(from) * kMaxWorkersPerRank + place(to);
}

void MpiRelay::take_order(int place) {
  Desk& desk = desks_[place];
  if (desk.active) return;
  {
    const std::lock_guard lock(desk.mutex);
    if (desk.bell.size() == 0) return;
    const std::uint64_t ticket =
        std::atomic_ref(desk.bell[0].ticket).load(std::memory_order_acquire);
    if (const auto found = desk.orders.find(ticket); found != desk.orders.end()) {
      desk.active = found->second.lock();
    }
  }
  if (!desk.active) return;
  stay_awake();
  if (!link_.uses_mpi()) {
    for (const auto& [to, data, bytes] : desk.active->sends)
      mail_[{place, to}].push_back(to_bytes<std::byte>({static_cast<std::byte*>(data), bytes}));
    return;
  }
  const int worker = pool_.first_worker(link_.rank()) + place;
  for_each_piece(desk.active->receives, [&](int from, std::byte* data, int bytes) {
    check_mpi(MPI_Irecv(data, bytes, MPI_BYTE, pool_.rank_of(from), tag(from, worker),
                        link_.handle(), &desk.requests.emplace_back()),
              "MPI_Irecv");
  });
  for_each_piece(desk.active->sends, [&](int to, const std::byte* data, int bytes) {
    check_mpi(MPI_Isend(data, bytes, MPI_BYTE, pool_.rank_of(to), tag(worker, to), link_.handle(),
                        &desk.requests.emplace_back()),
              "MPI_Isend");
  });
}

bool MpiRelay::advance_messages(int place) {
  Desk& desk = desks_[place];
  if (link_.uses_mpi()) return all_complete(desk.requests);
  for (const auto& [from, data, bytes] :
       std::span(desk.active->receives).subspan(desk.receives_done)) {
    std::deque<Bytes>& waiting = mail_[{from, place}];
    if (waiting.empty()) return false;
    if (waiting.front().size() > bytes) {
      fail(ErrorKind::failure, "worker {} sent {} bytes, where worker {} expected {}", from,
           waiting.front().size(), place, bytes);
    }
    std::ranges::copy(waiting.front(), static_cast<std::byte*>(data));
    waiting.pop_front();
    ++desk.receives_done;
  }
  return true;
}

void MpiRelay::finish_order(Desk& desk) {
  desk.active.reset();
  desk.requests.clear();
  desk.receives_done = desk.collectives_done = 0;
  std::atomic_ref(desk.bell[0].ticket).store(0, std::memory_order_release);
  note_step();
  stay_awake();
}

void MpiRelay::advance_collective() {
  Combination& now = *combination_;
  while (std::ranges::all_of(desks_, &Desk::awaits_collective)) {
    if (now.stage == 0) begin_collective();
    do {
      if (!all_complete({&now.request, 1})) return;
    } while (begin_stage());
    for (Desk& desk : desks_) {
      std::ranges::copy(now.data, desk.collective().data);
      ++desk.collectives_done;
    }
    now.stage = 0;
  }
}

// The rank's own workers come first, in their order.
void MpiRelay::begin_collective() {
  Combination& now = *combination_;
  const auto& [first, bytes, arithmetic] = desks_.front().collective();
  if (arithmetic) {
    now.data.assign(first, first + bytes);
    for (const Desk& desk : std::span(desks_).subspan(1)) {
      reduce_locally(desk.collective().data, now.data.data(), *arithmetic);
    }
    return;
  }
  now.data.resize(bytes * pool_.workers());
  for (std::size_t at = bytes * pool_.first_worker(link_.rank()); const Desk& desk : desks_) {
    std::copy_n(desk.collective().data + at, bytes, now.data.data() + at);
    at += bytes;
  }
  now.starts.clear();
  now.counts.clear();
  for (int rank = 0; rank < link_.size(); ++rank) {
    now.starts.push_back(mpi_count(bytes * pool_.first_worker(rank)));
    now.counts.push_back(mpi_count(bytes * pool_.first_worker(rank + 1)) - now.starts.back());
  }
}

bool MpiRelay::begin_stage() {
  Combination& now = *combination_;
  const std::optional<Arithmetic>& arithmetic = desks_.front().collective().arithmetic;
  const bool by_nodes = arithmetic && node_;
  const int stages = link_.size() == 1 ? 0 : by_nodes ? 3 : 1;
  if (now.stage == stages) return false;
  const int stage = ++now.stage;
  if (!arithmetic) {
    now.request = link_.start_all_gather(now.data, now.counts.data(), now.starts.data());
  } else if (!by_nodes) {
    now.request = link_.start_all_reduce(now.data, *arithmetic);
  } else if (stage == 1) {
    now.request = node_->start_reduce(now.data, *arithmetic);
  } else if (stage == 3) {
    now.request = node_->start_broadcast(now.data, 0);
  } else if (across_) {
    now.request = across_->start_all_reduce(now.data, *arithmetic);
  }
  return true;
}

}  // namespace rondo::detail

#include "comm/mpi_relay.hpp"

#include <algorithm>
#include <utility>

#include "comm/worker_pool.hpp"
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
            std::min(kLongestPiece, message.bytes - at));
    }
  }
}

}  // namespace

MpiRelay::~MpiRelay() {
  for (auto& job : in_flight_) abandon(std::move(job));
}

int MpiRelay::tag_of(const Piece& piece) const {
  const auto place = [&](int worker) { return worker - pool_.first_worker(pool_.rank_of(worker)); };
  return place(piece.from) * kMaxWorkersPerRank + place(piece.to);
}

void MpiRelay::transfer(int worker, std::span<const Message> sends,
                        std::span<const Message> receives) {
  const auto job = std::make_shared<Transfer>();
  for_each_piece(sends, [&](int to, const std::byte* data, std::size_t bytes) {
    job->sends.push_back({worker, to, Bytes(data, data + bytes)});
  });
  for_each_piece(receives, [&](int from, const std::byte*, std::size_t bytes) {
    job->receives.push_back({from, worker, Bytes(bytes)});
  });
  if (job->sends.empty() && job->receives.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    queued_.push_back(job);
  }
  const bool is_first = worker == pool_.first_worker(link_.rank());
  wait_until("messages from neighbouring workers", [&] {
    if (is_first) progress();
    return job->done.load();
  });
  auto piece = job->receives.begin();
  for_each_piece(receives, [&](int, std::byte* data, std::size_t bytes) {
    std::copy_n((piece++)->bytes.begin(), bytes, data);
  });
}

void MpiRelay::start(Transfer& job) {
  for (Piece& piece : job.receives) {
    check_mpi(MPI_Irecv(piece.bytes.data(), mpi_count(piece.bytes.size()), MPI_BYTE,
                        pool_.rank_of(piece.from), tag_of(piece), link_.handle(),
                        &job.requests.emplace_back()),
              "MPI_Irecv");
  }
  for (Piece& piece : job.sends) {
    check_mpi(MPI_Isend(piece.bytes.data(), mpi_count(piece.bytes.size()), MPI_BYTE,
                        pool_.rank_of(piece.to), tag_of(piece), link_.handle(),
                        &job.requests.emplace_back()),
              "MPI_Isend");
  }
}

void MpiRelay::progress() {
  std::list<std::shared_ptr<Transfer>> fresh;
  {
    const std::lock_guard lock(mutex_);
    fresh.swap(queued_);
  }
  for (const auto& job : fresh) start(*in_flight_.emplace_back(job));
  in_flight_.remove_if([](const std::shared_ptr<Transfer>& job) {
    int done = 0;
    check_mpi(MPI_Testall(mpi_count(job->requests.size()), job->requests.data(), &done,
                          MPI_STATUSES_IGNORE),
              "MPI_Testall");
    job->done = done != 0;
    return done != 0;
  });
}

}  // namespace rondo::detail

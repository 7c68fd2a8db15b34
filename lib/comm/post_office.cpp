#include "comm/post_office.hpp"

#include <algorithm>
#include <utility>

#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

constexpr std::size_t kLongestLetter = std::size_t{1} << 30;

/// Calls `piece(worker, data, bytes)` for pieces that MPI can count.
template <class Piece>
void for_each_piece(std::span<const Message> messages, Piece piece) {
  for (const Message& message : messages) {
    for (std::size_t at = 0; at < message.bytes; at += kLongestLetter) {
      piece(message.worker, static_cast<std::byte*>(message.data) + at,
            std::min(kLongestLetter, message.bytes - at));
    }
  }
}

}  // namespace

PostOffice::PostOffice(MPI_Comm parent, std::vector<int> first_workers)
    : link_(parent), first_workers_(std::move(first_workers)) {}

PostOffice::~PostOffice() {
  for (auto& order : under_way_) abandon(std::move(order));
}

int PostOffice::rank_of(int worker) const {
  const auto next = std::upper_bound(first_workers_.begin(), first_workers_.end(), worker);
  return static_cast<int>(next - first_workers_.begin()) - 1;
}

int PostOffice::tag_of(const Letter& letter) const {
  const auto place = [&](int worker) { return worker - first_workers_[rank_of(worker)]; };
  return place(letter.from) * kMaxWorkersPerRank + place(letter.to);
}

void PostOffice::transfer(int worker, std::span<const Message> sends,
                          std::span<const Message> receives) {
  const auto order = std::make_shared<Order>();
  for_each_piece(sends, [&](int to, const std::byte* data, std::size_t bytes) {
    order->sends.push_back({worker, to, Bytes(data, data + bytes)});
  });
  for_each_piece(receives, [&](int from, const std::byte*, std::size_t bytes) {
    order->receives.push_back({from, worker, Bytes(bytes)});
  });
  if (order->sends.empty() && order->receives.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    handed_in_.push_back(order);
  }
  const bool is_first = worker == first_workers_[link_.rank()];
  wait_until("messages from neighbouring workers", [&] {
    if (is_first) carry();
    return order->done.load();
  });
  auto letter = order->receives.begin();
  for_each_piece(receives, [&](int, std::byte* data, std::size_t bytes) {
    std::copy_n((letter++)->bytes.begin(), bytes, data);
  });
}

void PostOffice::start(Order& order) {
  for (Letter& letter : order.receives) {
    check_mpi(MPI_Irecv(letter.bytes.data(), mpi_count(letter.bytes.size()), MPI_BYTE,
                        rank_of(letter.from), tag_of(letter), link_.handle(),
                        &order.requests.emplace_back()),
              "MPI_Irecv");
  }
  for (Letter& letter : order.sends) {
    check_mpi(
        MPI_Isend(letter.bytes.data(), mpi_count(letter.bytes.size()), MPI_BYTE, rank_of(letter.to),
                  tag_of(letter), link_.handle(), &order.requests.emplace_back()),
        "MPI_Isend");
  }
}

void PostOffice::carry() {
  std::list<std::shared_ptr<Order>> fresh;
  {
    const std::lock_guard lock(mutex_);
    fresh.swap(handed_in_);
  }
  for (const auto& order : fresh) start(*under_way_.emplace_back(order));
  under_way_.remove_if([](const std::shared_ptr<Order>& order) {
    int done = 0;
    check_mpi(MPI_Testall(mpi_count(order->requests.size()), order->requests.data(), &done,
                          MPI_STATUSES_IGNORE),
              "MPI_Testall");
    order->done = done != 0;
    return done != 0;
  });
}

}  // namespace rondo::detail

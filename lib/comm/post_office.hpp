#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "comm/mpi_link.hpp"

namespace rondo::detail {

/// Point-to-point messages for threads that may not call MPI: they hand them in here, and the
/// rank's first worker carries them whenever it waits for anything.
class PostOffice {
 public:
  /// `first_workers[r]` is the first worker of rank r; the last entry is the number of workers.
  PostOffice(MPI_Comm parent, std::vector<int> first_workers);
  ~PostOffice();
  PostOffice(const PostOffice&) = delete;
  PostOffice& operator=(const PostOffice&) = delete;

  /// From any worker. Returns when its messages have left and arrived. Messages between two
  /// workers match in the order in which they were given.
  void transfer(int worker, std::span<const Message> sends, std::span<const Message> receives);

  /// From the first worker only: starts and finishes what it can, without waiting.
  void carry();

 private:
  struct Letter {
    int from;
    int to;
    Bytes bytes;
  };
  struct Order {
    std::vector<Letter> sends;
    std::vector<Letter> receives;
    std::vector<MPI_Request> requests;
    std::atomic<bool> done = false;
  };

  void start(Order& order);
  [[nodiscard]] int rank_of(int worker) const;
  [[nodiscard]] int tag_of(const Letter& letter) const;

  MpiLink link_;
  std::vector<int> first_workers_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Order>> handed_in_;
  std::list<std::shared_ptr<Order>> under_way_;
};

/// Two workers' places in their ranks share an MPI tag, of which the standard promises 15 bits.
inline constexpr int kMaxWorkersPerRank = 128;

}  // namespace rondo::detail

#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "comm/mpi_link.hpp"

namespace rondo::detail {

class WorkerPool;

/// Point-to-point messages for threads that may not call MPI: they hand them in here, and the
/// rank's first worker carries them whenever it waits for anything.
class MpiRelay {
 public:
  MpiRelay(MPI_Comm parent, const WorkerPool& pool) : link_(parent), pool_(pool) {}
  ~MpiRelay();
  MpiRelay(const MpiRelay&) = delete;
  MpiRelay& operator=(const MpiRelay&) = delete;

  /// From any worker. Returns when its messages have left and arrived. Messages between two
  /// workers match in the order in which they were given.
  void transfer(int worker, std::span<const Message> sends, std::span<const Message> receives);

  /// From the first worker only: starts and finishes what it can, without waiting.
  void progress();

 private:
  struct Piece {
    int from;
    int to;
    Bytes bytes;
  };
  struct Transfer {
    std::vector<Piece> sends;
    std::vector<Piece> receives;
    std::vector<MPI_Request> requests;
    std::atomic<bool> done = false;
  };

  void start(Transfer& job);
  [[nodiscard]] int tag_of(const Piece& piece) const;

  MpiLink link_;
  const WorkerPool& pool_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Transfer>> queued_;
  std::list<std::shared_ptr<Transfer>> in_flight_;
};

/// Two workers' places in their ranks share an MPI tag, of which the standard promises 15 bits.
inline constexpr int kMaxWorkersPerRank = 128;

}  // namespace rondo::detail

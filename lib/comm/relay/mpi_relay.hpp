#pragma once

// The host's half of the `mpi` transport. Each worker has a doorbell in pinned memory. Its device
// puts what it sends in a staging area, stores the ticket of an order in the bell, and waits until
// the bell is 0 again. The rank's first worker, whenever it waits for anything, carries out by MPI
// the orders that it finds. Both store with release and load with acquire.

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "comm/mpi_link.hpp"
#include "rondo/runtime/buffer.hpp"

namespace rondo::detail {

class WorkerPool;

/// In place: an all-reduce, or else an all-gather of `bytes` from each worker.
struct Collective {
  std::byte* data;
  std::size_t bytes;
  std::optional<Arithmetic> arithmetic;
};

/// What a worker wants done at once. All of its data lies in `staging`.
struct RelayOrder {
  Pinned<std::byte> staging;
  std::vector<Message> sends;
  std::vector<Message> receives;
  std::vector<Collective> collectives;
};

struct alignas(64) Doorbell {
  std::uint64_t ticket;
};

class MpiRelay {
 public:
  /// Collective. Ranks with the same `node` share memory.
  MpiRelay(const WorkerPool& pool, int node);
  ~MpiRelay();
  MpiRelay(const MpiRelay&) = delete;
  MpiRelay& operator=(const MpiRelay&) = delete;

  /// From the worker at `place` in this rank. Its bell serves all its transports.
  Pinned<Doorbell> doorbell(int place, Queue& queue);
  /// From that worker. The ticket is good for as long as the order lives.
  std::uint64_t enter(int place, const std::shared_ptr<const RelayOrder>& order);

  /// From the first worker only: starts and finishes what it can, without waiting.
  void progress();

 private:
  struct Desk {
    std::mutex mutex;  ///< For the next three.
    Pinned<Doorbell> bell;
    std::uint64_t tickets = 0;
    std::map<std::uint64_t, std::weak_ptr<const RelayOrder>> orders;

    std::shared_ptr<const RelayOrder> active;
    std::vector<MPI_Request> requests;
    std::size_t receives_done = 0;  ///< From `mail_`.
    std::size_t collectives_done = 0;

    [[nodiscard]] bool awaits_collective() const {
      return active && collectives_done < active->collectives.size();
    }
    [[nodiscard]] const Collective& collective() const {
      return active->collectives[collectives_done];
    }
  };

  /// The one collective that the rank is in.
  struct Combination {
    Bytes data;
    std::vector<int> counts, starts;
    int stage = 0;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void take_order(int place);
  /// Whether all of the active order's messages have left and arrived.
  bool advance_messages(int place);
  void advance_collective();
  void begin_collective();
  /// False if there is none left.
  bool begin_stage();
  void finish_order(Desk& desk);
  [[nodiscard]] int tag(int from, int to) const;

  const WorkerPool& pool_;
  MpiLink link_;
  /// The ranks of this node, and on its first the first ones of all nodes. Neither exists where an
  /// all-reduce has one stage: on one node, or with one rank on each.
  std::unique_ptr<MpiLink> node_, across_;
  std::vector<Desk> desks_;
  /// In place of MPI, where the link uses none: the messages under way, by sender and receiver.
  std::map<std::pair<int, int>, std::deque<Bytes>> mail_;
  std::shared_ptr<Combination> combination_ = std::make_shared<Combination>();
};

}  // namespace rondo::detail

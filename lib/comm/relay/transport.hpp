#pragma once

// The workers' half of the `mpi` transport. mpi_relay.hpp has its protocol.

#include <memory>
#include <vector>

#include "comm/relay/mpi_relay.hpp"
#include "comm/transport.hpp"

namespace rondo::detail {

/// Lays out what is relayed in the staging area, which its operations use in turn.
class RelayTransport : public Transport {
 public:
  RelayTransport(HostComm& host, Queue& queue);

  void run(Queue& queue, const Batch& batch, const Meanwhile& meanwhile) override;
  void all_gather(Queue& queue, const void* in, void* out, std::size_t bytes) override;

 protected:
  struct Copy {
    void* to;
    const void* from;
    std::size_t bytes;
  };

  /// An order, and the copies to and from its staging area.
  struct Handover {
    std::shared_ptr<RelayOrder> order;
    std::vector<Copy> before, after;
  };

  /// Enqueues its copies, its ring and its wait, and `meanwhile`, which may be null.
  virtual void hand_over(Queue& queue, const Handover& handover, const Meanwhile& meanwhile) = 0;

  /// An empty order with that much staging. A recording keeps it.
  std::shared_ptr<RelayOrder> new_order(Queue& queue, std::size_t bytes);
  std::uint64_t ticket_for(const std::shared_ptr<RelayOrder>& order) {
    return host_.pool().relay().enter(host_.place(), order);
  }
  [[nodiscard]] std::uint64_t* bell() const { return &bell_[0].ticket; }
  /// On the host.
  void await_relay() const;

  HostComm& host_;
  /// An order is under way, so the staging area is taken.
  bool is_staged_ = false;

 private:
  Pinned<Doorbell> bell_;
  Pinned<std::byte> staging_;
};

}  // namespace rondo::detail

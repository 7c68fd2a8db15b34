// The `mpi` transport on a GPU: `peer` within the worker's island, and the relay beyond it.

#include <algorithm>

#include "comm/gpu_transports.hpp"
#include "comm/peer/words.cuh"
#include "comm/relay/transport.hpp"
#include "rondo/runtime/graph.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/stream.hpp"

namespace rondo::detail {
namespace {

/// Rings if it has a ticket, and then waits if it is to. The end of the kernel before it orders the
/// staged data before the ring, and its own end orders what arrived before the next kernel.
__global__ void doorbell_kernel(WaitBounds bounds, int relay, std::uint64_t* bell,
                                std::uint64_t ticket, bool waits) {
  if (*bounds.fault != 0) return;
  if (ticket != 0) peer::shared(*bell).store(ticket, cuda::memory_order_release);
  if (!waits) return;
  peer::await(bounds, relay,
              [&] { return peer::shared(*bell).load(cuda::memory_order_acquire) == 0; });
}

template <class Unit>
struct CopyUnits {
  Unit* to;
  const Unit* from;
  RONDO_HD void operator()(std::int64_t k) const { to[k] = from[k]; }
};

/// A kernel starts sooner than a copy engine does.
template <class Unit, class... Smaller>
void copy_by_kernel(Queue& queue, void* to, const void* from, std::size_t bytes) {
  if constexpr (sizeof...(Smaller) > 0) {
    const auto address = [](const void* at) { return reinterpret_cast<std::uintptr_t>(at); };
    if ((address(to) | address(from) | bytes) % sizeof(Unit) != 0) {
      return copy_by_kernel<Smaller...>(queue, to, from, bytes);
    }
  }
  for_each(queue, static_cast<std::int64_t>(bytes / sizeof(Unit)),
           CopyUnits<Unit>{static_cast<Unit*>(to), static_cast<const Unit*>(from)});
}

/// Words of a cargo that follow each other, there and in the staging area.
struct Stretch {
  std::int64_t first, count;
  std::uint32_t* staged;
};

struct PackStretch {
  Cargo cargo;
  Stretch stretch;
  RONDO_HD void operator()(std::int64_t k) const {
    stretch.staged[k] = cargo.load(stretch.first + k);
  }
};

struct UnpackStretch {
  Cargo cargo;
  Stretch stretch;
  RONDO_HD void operator()(std::int64_t k) const {
    cargo.store(stretch.first + k, stretch.staged[k]);
  }
};

/// Gives one side of each neighbour's trade a message at `next`, and moves that on.
std::vector<Stretch> stage(std::span<const Neighbour> neighbours, Range Neighbour::*side, int words,
                           std::uint32_t*& next, std::vector<Message>& messages) {
  std::vector<Stretch> stretches;
  for (const Neighbour& one : neighbours) {
    const std::int64_t first = (one.*side).first * words;
    const std::int64_t count = (one.*side).count * words;
    if (count == 0) continue;
    messages.push_back({one.worker, next, count * sizeof *next});
    if (stretches.empty() || stretches.back().first + stretches.back().count != first) {
      stretches.push_back({first, 0, next});
    }
    stretches.back().count += count;
    next += count;
  }
  return stretches;
}

class GpuRelayTransport : public RelayTransport {
 public:
  GpuRelayTransport(HostComm& host, Queue& queue, std::shared_ptr<DeviceWaits> waits,
                    std::shared_ptr<Transport> island, bool may_wait)
      : RelayTransport(host, queue),
        waits_(std::move(waits)),
        island_(std::move(island)),
        may_wait_(may_wait) {}

  // A graph's launch may keep the relaying thread until the graph has run, as under a debugger.
  void start(HostComm& host, Queue& queue) override {
    Buffer<int> count(queue, 1);
    const Batch sum{
        .reductions = {{count.data(), count.data(), {1, ElementType::int32, Operation::plus}}}};
    queue.zero(count);
    run(queue, sum, nullptr);  // MPI connects.
    GraphExec greeting;
    may_wait_ = may_wait_ && waits_->shake_hands(host, queue, [&]() -> std::function<void()> {
      greeting.update(rondo::capture(queue, [&](Queue&) { run(queue, sum, nullptr); }));
      return [&] { greeting.launch(queue); };
    });
    await_relay();
    queue.synchronize();
    waits_->end_loops();
    host.barrier();
  }

  [[nodiscard]] Capture capture() const override {
    return may_wait_ ? Capture::anywhere : Capture::nowhere;
  }

  void run(Queue& queue, const Batch& batch, const Meanwhile& meanwhile) override {
    Batch relayed = batch;
    const Batch direct{take_direct(relayed.sends), take_direct(relayed.receives)};
    Meanwhile between = meanwhile;
    if (!direct.sends.empty() || !direct.receives.empty()) {
      between = [&](Queue& on) { island_->run(on, direct, meanwhile); };
    }
    if (relayed.sends.empty() && relayed.receives.empty() && relayed.reductions.empty()) {
      return between(queue);
    }
    RelayTransport::run(queue, relayed, between);
  }

  [[nodiscard]] bool scatters() const override { return true; }

  void scatter(Queue& queue, std::span<const Neighbour> neighbours, const Cargo& cargo,
               const Meanwhile& meanwhile) override {
    std::vector<Neighbour> relayed(neighbours.begin(), neighbours.end());
    const std::vector<Neighbour> direct = take_direct(relayed);
    Meanwhile between = meanwhile;
    if (!direct.empty())
      between = [&](Queue& on) { island_->scatter(on, direct, cargo, meanwhile); };
    if (relayed.empty()) return between(queue);

    std::size_t items = 0;
    for (const Neighbour& one : relayed) items += one.sent.count + one.received.count;
    const auto order = new_order(queue, items * cargo.words() * sizeof(std::uint32_t));
    auto* next = reinterpret_cast<std::uint32_t*>(order->staging.data());
    const auto sent = stage(relayed, &Neighbour::sent, cargo.words(), next, order->sends);
    const auto received =
        stage(relayed, &Neighbour::received, cargo.words(), next, order->receives);
    ungated(queue, [&] {
      for (const Stretch& one : sent) for_each(queue, one.count, PackStretch{cargo, one});
    });
    ring_and_wait(queue, order, between);
    ungated(queue, [&] {
      for (const Stretch& one : received) for_each(queue, one.count, UnpackStretch{cargo, one});
    });
  }

  void check() override { waits_->check(); }
  void abort() override { waits_->abort(); }

 private:
  /// Moves out those for the island, and gives them their workers' places in it.
  template <class Item>
  std::vector<Item> take_direct(std::vector<Item>& items) const {
    const std::vector<int>& island = waits_->island();
    std::vector<Item> direct;
    std::erase_if(items, [&](Item item) {
      item.worker = static_cast<int>(std::ranges::find(island, item.worker) - island.begin());
      if (item.worker < std::ssize(island)) direct.push_back(item);
      return item.worker < std::ssize(island);
    });
    return direct;
  }

  static void ungated(Queue& queue, const std::function<void()>& work) {
    Stream& stream = *stream_of(queue);
    stream.unlatched_native();
    const Scoped open(stream.gate, {});
    work();
  }

  void hand_over(Queue& queue, const Handover& handover, const Meanwhile& meanwhile) override {
    const auto copy = [&](const std::vector<Copy>& copies) {
      ungated(queue, [&] {
        for (const auto& [to, from, bytes] : copies) {
          copy_by_kernel<uint4, std::uint32_t, std::uint8_t>(queue, to, from, bytes);
        }
      });
    };
    copy(handover.before);
    ring_and_wait(queue, handover.order, meanwhile);
    copy(handover.after);
  }

  // Outside a graph it is the host that waits. Else it could go on to a call that waits for the
  // device, while the device waits for it to relay.
  void ring_and_wait(Queue& queue, const std::shared_ptr<RelayOrder>& order,
                     const Meanwhile& meanwhile) {
    Recording* const recording = stream_of(queue)->recording;
    const auto launch = [&](std::uint64_t ticket, bool waits) {
      ungated(queue, [&] {
        launch_pointer(queue, {}, Gated::yes, doorbell_kernel, waits_->bounds(),
                       static_cast<int>(waits_->island().size()), bell(), ticket, waits);
      });
    };
    launch(ticket_for(order), recording != nullptr && !meanwhile);
    if (meanwhile) {
      const Scoped taken(is_staged_, true);
      meanwhile(queue);
    }
    if (recording == nullptr) {
      queue.synchronize();
      return await_relay();
    }
    recording->needs_relay = true;
    if (meanwhile) launch(0, true);
  }

  std::shared_ptr<DeviceWaits> waits_;
  std::shared_ptr<Transport> island_;  ///< Null in an island of one.
  bool may_wait_;
};

}  // namespace

std::shared_ptr<Transport> make_relay_transport(HostComm& host, Queue& queue,
                                                std::shared_ptr<DeviceWaits> waits,
                                                std::shared_ptr<Transport> island, bool may_wait) {
  return std::make_shared<GpuRelayTransport>(host, queue, std::move(waits), std::move(island),
                                             may_wait);
}

}  // namespace rondo::detail

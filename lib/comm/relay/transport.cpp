#include "comm/relay/transport.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "runtime/fail.hpp"
#include "runtime/stream.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

// Enough for the halos of most solves, so that no memory is pinned in their midst.
constexpr std::size_t kFirstStagingOnGpu = std::size_t{8} << 20;

std::size_t padded(std::size_t bytes) { return (bytes + 63) / 64 * 64; }

/// As in a broadcast, whose data is staged once.
bool repeats_last(std::span<const Message> sends, std::size_t k) {
  return k > 0 && sends[k].data == sends[k - 1].data && sends[k].bytes == sends[k - 1].bytes;
}

class HostRelayTransport : public RelayTransport {
 public:
  HostRelayTransport(HostComm& host, Queue& queue, Capture capture)
      : RelayTransport(host, queue), capture_(capture) {}

  [[nodiscard]] Capture capture() const override { return capture_; }

  void skip(Queue& queue) override {
    submit_host(queue, [&host = host_] { host.meet_if_stoppable(); });
  }

 private:
  // One task, which a stop keeps from starting or leaves to finish.
  void hand_over(Queue& queue, const Handover& handover, const Meanwhile& meanwhile) override {
    if (meanwhile) meanwhile(queue);
    submit_host(queue, [this, handover, ticket = ticket_for(handover.order)] {
      host_.meet_if_stoppable();
      for (const auto& [to, from, bytes] : handover.before) std::memcpy(to, from, bytes);
      std::atomic_ref(*bell()).store(ticket, std::memory_order_release);
      await_relay();
      for (const auto& [to, from, bytes] : handover.after) std::memcpy(to, from, bytes);
    });
  }

  Capture capture_;
};

}  // namespace

RelayTransport::RelayTransport(HostComm& host, Queue& queue)
    : Transport(host.id(), host.size()),
      host_(host),
      bell_(host.pool().relay().doorbell(host.place(), queue)),
      staging_(queue, queue.device().is_gpu() ? kFirstStagingOnGpu : 0) {}

std::shared_ptr<RelayOrder> RelayTransport::new_order(Queue& queue, std::size_t bytes) {
  if (is_staged_) reject("the work that runs while a group's messages travel may not communicate");
  if (staging_.size() < bytes) {
    const Scoped even_in_a_recording(stream_of(queue)->recording, nullptr);
    staging_ = {queue, std::max(bytes, 2 * staging_.size())};
  }
  auto order = std::make_shared<RelayOrder>(RelayOrder{.staging = staging_});
  if (queue.recording()) stream_of(queue)->recording->kept.push_back(order);
  return order;
}

void RelayTransport::await_relay() const {
  wait_until("messages from other workers",
             [&] { return std::atomic_ref(*bell()).load(std::memory_order_acquire) == 0; });
}

void RelayTransport::run(Queue& queue, const Batch& batch, const Meanwhile& meanwhile) {
  std::size_t bytes = 0;
  for (std::size_t k = 0; k < batch.sends.size(); ++k) {
    if (!repeats_last(batch.sends, k)) bytes += padded(batch.sends[k].bytes);
  }
  for (const Message& one : batch.receives) bytes += padded(one.bytes);
  for (const Reduction& one : batch.reductions) bytes += padded(one.arithmetic.bytes());

  Handover handover{new_order(queue, bytes)};
  RelayOrder& order = *handover.order;
  std::byte* next = order.staging.data();
  const auto take = [&](std::size_t size) { return std::exchange(next, next + padded(size)); };
  for (std::size_t k = 0; k < batch.sends.size(); ++k) {
    const auto& [worker, data, size] = batch.sends[k];
    if (!repeats_last(batch.sends, k)) handover.before.push_back({take(size), data, size});
    order.sends.push_back({worker, handover.before.back().to, size});
  }
  for (const auto& [worker, data, size] : batch.receives) {
    order.receives.push_back({worker, take(size), size});
    handover.after.push_back({data, order.receives.back().data, size});
  }
  for (const Reduction& one : batch.reductions) {
    const std::size_t size = one.arithmetic.bytes();
    std::byte* const staged = take(size);
    order.collectives.push_back({staged, size, one.arithmetic});
    handover.before.push_back({staged, one.in, size});
    if (one.out != nullptr) handover.after.push_back({one.out, staged, size});
  }
  hand_over(queue, handover, meanwhile);
}

void RelayTransport::all_gather(Queue& queue, const void* in, void* out, std::size_t bytes) {
  const std::shared_ptr<RelayOrder> order = new_order(queue, bytes * size());
  std::byte* const all = order->staging.data();
  order->collectives.push_back({all, bytes, std::nullopt});
  hand_over(queue, {order, {{all + bytes * id(), in, bytes}}, {{out, all, bytes * size()}}},
            nullptr);
}

std::shared_ptr<Transport> make_host_transport(HostComm& host, Queue& queue, Capture capture) {
  return std::make_shared<HostRelayTransport>(host, queue, capture);
}

}  // namespace rondo::detail

#include "rondo/runtime/host_feed.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "rondo/runtime/buffer.hpp"
#include "runtime/copy_threads.hpp"
#include "runtime/host_access.hpp"
#include "runtime/stream.hpp"
#include "runtime/wait.hpp"

namespace rondo {
namespace {

constexpr std::size_t kChunk = std::size_t{32} << 20;
// Below this, a plain copy is over before buffers could be pinned.
constexpr std::size_t kSmall = std::size_t{8} << 20;

using Registration = std::unique_ptr<const void, void (*)(const void*) noexcept>;

/// One of the two chunks in flight.
struct Slot {
  Pinned<std::byte> stage;
  Buffer<std::byte> landing;
  Registration registration{nullptr, detail::unregister_host_memory};
  std::unique_ptr<detail::Marker> done;

  void wait() {
    detail::wait_until("a chunk of host memory", [&] { return done->passed(); });
    registration.reset();
  }
};

}  // namespace

struct HostFeed::Parts {
  Queue& queue;
  std::optional<HostAccess> forced;
  std::array<Slot, 2> slots;

  const std::byte* make_pinned(Slot& slot, HostAccess way, const std::byte* host, std::size_t bytes,
                               detail::CopyThreads& threads) {
    if (way == HostAccess::registered && detail::register_host_memory(host, bytes)) {
      slot.registration.reset(host);
      return host;
    }
    if (slot.stage.size() < bytes) slot.stage = Pinned<std::byte>(queue, std::max(bytes, kChunk));
    threads.copy(slot.stage.data(), host, bytes);
    return slot.stage.data();
  }

  // While the host prepares chunk k + 1 and the copy engine moves it, the queue works on chunk k.
  // No `way` means that the memory needs no preparing.
  void pipeline(std::optional<HostAccess> way, const std::byte* host, std::byte* device,
                std::size_t count, std::size_t element_bytes, const Use& use) {
    const std::size_t most = std::max<std::size_t>(kChunk / element_bytes, 1);
    const std::size_t room = std::min(most, count) * element_bytes;
    for (Slot& slot : slots) {
      if (device == nullptr && slot.landing.size() < room) slot.landing = {queue, room};
    }
    queue.synchronize();
    detail::CopyThreads threads;
    Queue copier = queue.fork();
    try {
      for (std::size_t first = 0, k = 0; first < count; first += most, ++k) {
        Slot& slot = slots.at(k % 2);
        slot.wait();
        const std::size_t at = first * element_bytes;
        const std::size_t bytes = std::min(most, count - first) * element_bytes;
        const std::byte* const from =
            way ? make_pinned(slot, *way, host + at, bytes, threads) : host + at;
        std::byte* const to = device != nullptr ? device + at : slot.landing.data();
        copier.copy(View(to, bytes), View(from, bytes));
        if (use) {
          if (queue.device().is_gpu()) detail::follow(*detail::stream_of(queue), copier.native());
          use(to, first, bytes / element_bytes);
        }
        slot.done->place(*detail::stream_of(use ? queue : copier));
      }
    } catch (...) {
      copier.synchronize();
      for (Slot& slot : slots) slot.registration.reset();
      throw;
    }
    for (Slot& slot : slots) slot.wait();
  }

  double time(HostAccess way) {
    const std::vector<std::byte> host(3 * kChunk);
    const auto run = [&](std::size_t bytes) {
      pipeline(way, host.data(), nullptr, bytes, 1, nullptr);
    };
    run(2 * kChunk);  // Takes the buffers.
    const auto start = Clock::now();
    run(host.size());
    return seconds_since(start);
  }
};

HostFeed::HostFeed(Queue& queue, std::optional<HostAccess> forced)
    : parts_(new Parts{queue, forced ? forced : detail::host_access_from_environment(), {}}) {
  for (Slot& slot : parts_->slots) slot.done = detail::stream_of(queue)->make_marker();
  if (parts_->forced) access();
}

HostFeed::~HostFeed() = default;
HostFeed::HostFeed(HostFeed&&) noexcept = default;
HostFeed& HostFeed::operator=(HostFeed&&) noexcept = default;

HostAccess HostFeed::access() {
  const Device device = parts_->queue.device();
  const detail::GpuFacts host{
      .name = "the host backend", .reads_pageable_memory = true, .is_coherent = true};
  return detail::choose_host_access(device.is_gpu() ? detail::gpu_facts(device.ordinal) : host,
                                    parts_->forced, [&](HostAccess way) {
                                      static std::mutex mutex;
                                      static std::array<double, 3> timed{};
                                      const std::lock_guard lock(mutex);
                                      double& seconds = timed.at(static_cast<std::size_t>(way));
                                      if (seconds == 0) seconds = parts_->time(way);
                                      return seconds;
                                    });
}

void HostFeed::feed(const void* host, void* device, std::size_t count, std::size_t element_bytes,
                    const Use& use) {
  Queue& queue = parts_->queue;
  refuse_in_recording(*detail::stream_of(queue), "feeding host memory");
  if (count == 0) return;
  const detail::DeviceGuard guard(queue.device());
  const auto* const from = static_cast<const std::byte*>(host);
  const std::size_t bytes = count * element_bytes;
  const bool coherent =
      !queue.device().is_gpu() || detail::gpu_facts(queue.device().ordinal).is_coherent;
  const bool plain =
      !parts_->forced && !coherent && (bytes < kSmall || detail::is_page_locked(host));
  const auto way = plain ? std::nullopt : std::optional(access());
  if (way != HostAccess::in_place) {
    return parts_->pipeline(way, from, static_cast<std::byte*>(device), count, element_bytes, use);
  }
  if (use) {
    use(host, 0, count);
  } else {
    queue.copy(View(static_cast<std::byte*>(device), bytes), View(from, bytes));
  }
  queue.synchronize();
}

}  // namespace rondo

#include "comm/device_waits.hpp"

#include <algorithm>

#include "runtime/fail.hpp"
#include "runtime/stream.hpp"

namespace rondo::detail {
namespace {

constexpr double kDefaultPatience = 3600;
// The host can say more of why it gives up than a kernel can, so it gets to do so first.
constexpr double kHostsLead = 3;
constexpr double kHandshakePatience = 5;

}  // namespace

DeviceWaits::DeviceWaits(Queue& queue, std::vector<int> island, double timeout)
    : stream_(stream_of(queue)),
      island_(std::move(island)),
      patience_(timeout > 0 ? timeout + kHostsLead : kDefaultPatience),
      fault_(queue, 1),
      signals_(queue, 1) {
  queue.zero(fault_);
}

DeviceWaits::~DeviceWaits() {
  if (stream_->fault == fault_.data()) stream_->fault = nullptr;
}

WaitBounds DeviceWaits::bounds() {
  return {fault_.data(), signals_.data(),
          static_cast<std::uint64_t>(std::min(patience_, 1e9) * 1e9)};
}

bool DeviceWaits::shake_hands(HostComm& host, Queue& queue,
                              const std::function<std::function<void()>()>& prepare) {
  const Scoped little(patience_, std::min(patience_, kHandshakePatience));
  const std::function<void()> greet = prepare();
  queue.synchronize();
  host.barrier();
  greet();
  queue.synchronize();
  const bool greeted = host.all(signals().gave_up_on == 0);
  signals().gave_up_on = 0;
  queue.zero(fault_);
  return greeted;
}

void DeviceWaits::end_loops() { stream_->fault = fault_.data(); }

void DeviceWaits::check() const {
  const int waited_for = signals().gave_up_on - 1;
  if (waited_for < 0) return;
  fail(ErrorKind::failure, "a kernel on GPU {} gave up waiting for {}", stream_->device.ordinal,
       waited_for < std::ssize(island_) ? fmt::format("worker {}", island_[waited_for])
                                        : "messages that MPI carries");
}

}  // namespace rondo::detail

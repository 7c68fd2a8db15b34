#pragma once

// What ends a kernel's wait for another worker, if that worker never comes.

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "comm/host_comm.hpp"
#include "rondo/runtime/buffer.hpp"

namespace rondo::detail {

/// In pinned memory, between the host and waiting kernels.
struct WaitSignals {
  int abort;
  int gave_up_on;  ///< One more than the number of what was waited for.
};

/// For kernels: see `await` in peer/words.cuh.
struct WaitBounds {
  int* fault;  ///< Once set, no kernel of this worker waits again, and its loops end.
  WaitSignals* signals;
  std::uint64_t patience_ns;
};

/// One for a worker's transport. Its kernels wait for the workers of its island, by their places
/// in it, or for the relay, whose number is the island's size.
class DeviceWaits {
 public:
  /// `timeout` is the team's.
  DeviceWaits(Queue& queue, std::vector<int> island, double timeout);
  ~DeviceWaits();
  DeviceWaits(const DeviceWaits&) = delete;
  DeviceWaits& operator=(const DeviceWaits&) = delete;

  [[nodiscard]] const std::vector<int>& island() const { return island_; }
  [[nodiscard]] WaitBounds bounds();

  /// Collective. Runs what `prepare` returns on all workers at once, with little patience, and
  /// tells whether every kernel's wait came to its end. If not, later ones may still wait.
  bool shake_hands(HostComm& host, Queue& queue,
                   const std::function<std::function<void()>()>& prepare);

  /// Makes this worker's loops end when a wait gives up.
  void end_loops();
  /// Throws if one has.
  void check() const;
  void abort() { signals().abort = 1; }

 private:
  [[nodiscard]] volatile WaitSignals& signals() const { return signals_[0]; }

  std::shared_ptr<Stream> stream_;
  std::vector<int> island_;
  double patience_;
  Buffer<int> fault_;
  Pinned<WaitSignals> signals_;
};

}  // namespace rondo::detail

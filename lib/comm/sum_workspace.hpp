#pragma once

#include "comm/binned_sum.hpp"
#include "rondo/comm/team.hpp"
#include "rondo/runtime/buffer.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {

namespace peer {
struct Links;
}

inline constexpr int kMostSums = 8;

/// `Transport::links`, or null for a team of one and on a tape.
const peer::Links* links_of(Worker& worker);

/// Of a kernel that sums. A multiprocessor holds at most 2,048 threads: 8 of the runtime's blocks.
inline std::size_t most_blocks(Device device) {
  return device.is_gpu() ? 8 * gpu_facts(device.ordinal).multiprocessors : 0;
}

/// The memory of a worker's fused sums, which use it in turn.
class SumWorkspace {
 public:
  /// `reproducible` sums have the same bits under any partition.
  explicit SumWorkspace(Worker& worker, bool reproducible = false)
      : worker_(worker),
        reproducible_(reproducible),
        blocks_(worker.queue(), partial_words() * most_blocks(worker.device())),
        slots_(worker.queue(), partial_words() * worker.team_size()),
        ticket_(worker.queue(), 1) {
    worker.queue().zero(ticket_);
    worker.queue().zero(slots_);  // A collective under a closed gate still sends them.
  }

  [[nodiscard]] Worker& worker() const { return worker_; }
  [[nodiscard]] bool reproducible() const { return reproducible_; }
  template <class Partial>
  Partial* blocks() {
    return reinterpret_cast<Partial*>(blocks_.data());
  }
  template <class Partial>
  Partial* slots() {
    return reinterpret_cast<Partial*>(slots_.data());
  }
  unsigned* ticket() { return ticket_.data(); }

 private:
  [[nodiscard]] std::size_t partial_words() const {
    return kMostSums * (reproducible_ ? sizeof(Bins) / sizeof(double) : 1);
  }

  Worker& worker_;
  bool reproducible_;
  Buffer<double> blocks_;
  Buffer<double> slots_;
  Buffer<unsigned> ticket_;
};

}  // namespace rondo::detail

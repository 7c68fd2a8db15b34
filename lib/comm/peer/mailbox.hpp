#pragma once

// Each worker owns a mailbox in its device's memory. Others only write to it, and it only reads its
// own, so that a wait never crosses a link.
//
// Words carry small collectives. A 64-bit word holds 32 bits of data and the number of the
// exchange, and is stored and loaded as one relaxed system-scope atomic, so it needs no fence.
// There are two sets, by the exchange's parity. Everyone sends to everyone, so nobody starts
// exchange n + 2 before all have finished reading exchange n.
//
// Lanes carry messages, in chunks through two slots. The sender fills a slot, then releases
// `written` in the receiver's mailbox; the receiver acquires that, empties the slot, then releases
// `taken` in the sender's. A sender acquires `taken` before it reuses a slot, so it may run ahead
// safely.
//
// Channels carry halos, with no fence: a 64-bit word holds 32 bits of data and a flag, which the
// receiver clears. A channel joins one warp of each of two workers, and has two sets of words, by
// the parity of its rounds. Every round sends at least one word each way, so neither end starts
// round n + 2 before the other has emptied round n.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "comm/device_waits.hpp"
#include "comm/islands.hpp"
#include "comm/scatter.hpp"
#include "rondo/comm/element.hpp"

namespace rondo::detail::peer {

inline constexpr int kMostWorkers = kLargestIsland;
inline constexpr int kMostLanes = 8;
inline constexpr int kMostChannels = 128;
inline constexpr int kChannelWords = 1024;
inline constexpr int kMostMessages = 4 * kMostWorkers;
inline constexpr int kWords = 512;
inline constexpr std::size_t kWordBytes = kWords * sizeof(std::uint32_t);
inline constexpr std::size_t kSlotBytes = std::size_t{128} << 10;

struct LaneCounters {
  std::uint64_t written;   ///< By the other worker: chunks that it has put here.
  std::uint64_t taken;     ///< By the other worker: chunks of ours that it has emptied.
  std::uint64_t sent;      ///< Our own.
  std::uint64_t received;  ///< Our own.
};

/// The slots follow it, two for each lane of each sender; and then the words of the channels.
struct alignas(256) Mailbox {
  std::uint64_t words[2][kMostWorkers][kWords];
  LaneCounters lanes[kMostWorkers][kMostLanes];
  std::uint32_t rounds[kMostWorkers][kMostChannels];
  std::uint32_t exchanges;
  int closed[kMostWorkers];  ///< Which workers have promised to write no more.
};

/// What kernels know of an island: workers that reach each other's memory, counted from 0.
struct Links {
  Mailbox* boxes[kMostWorkers];
  WaitBounds bounds;
  int id;
  int size;
  int lanes;
  int channels;

  [[nodiscard]] RONDO_HD std::size_t slot_bytes() const { return kSlotBytes * 2 * lanes * size; }
  [[nodiscard]] std::size_t mailbox_bytes() const {
    return sizeof(Mailbox) + slot_bytes() +
           sizeof(std::uint64_t) * kChannelWords * 2 * channels * size;
  }
  /// The words of one round.
  [[nodiscard]] RONDO_HD std::uint64_t* channel(int from, int to, int number,
                                                std::uint32_t round) const {
    return reinterpret_cast<std::uint64_t*>(reinterpret_cast<char*>(boxes[to] + 1) + slot_bytes()) +
           std::size_t{kChannelWords} * ((from * channels + number) * 2 + round % 2);
  }
};

/// A scatter is one kernel, or two with other work between them. The first of those never waits.
enum class Phase { whole, start, rest };
void launch_scatter(Queue& queue, const Links& links, std::span<const Neighbour> neighbours,
                    const Cargo& cargo, Phase phase);

void launch_reduce(cudaStream_t stream, const Links& links, const Reduction& reduction);
/// For at most `kWordBytes` a worker.
void launch_all_gather(cudaStream_t stream, const Links& links, const void* in, void* out,
                       std::size_t bytes);
void launch_transfer(cudaStream_t stream, const Links& links, std::span<const Message> sends,
                     std::span<const Message> receives);

/// Whether these sends fit the slots, and so finish before their receives have started.
bool fit_slots(const Links& links, std::span<const Message> sends);

}  // namespace rondo::detail::peer

// The kernel that gathers a halo, sends it and puts it in its places. mailbox.hpp has its protocol.

#include <algorithm>

#include "comm/peer/words.cuh"
#include "rondo/runtime/launch.hpp"
#include "runtime/early_start.cuh"

namespace rondo::detail::peer {
namespace {

constexpr int kWarp = 32;
constexpr int kStepsARound = kChannelWords / kWarp;
constexpr int kStepsInFlight = 8;
constexpr std::uint64_t kFull = std::uint64_t{1} << 32;

struct Neighbours {
  Neighbour at[kMostWorkers];
};

/// A thread's words of a message: one in each step of its channel.
struct Strand {
  std::int64_t first, end, stride;
  bool leads;  ///< It is its warp's first thread.

  __device__ Strand(const Range& items, int words, int channel, int channels)
      : first(items.first * words + channel * kWarp + threadIdx.x % kWarp),
        end(items.end() * words),
        stride(channels * kWarp),
        leads(threadIdx.x % kWarp == 0) {}

  [[nodiscard]] __device__ std::int64_t word(std::int64_t step) const {
    return first + step * stride;
  }
  [[nodiscard]] __device__ bool has(std::int64_t step) const { return word(step) < end; }
  /// Whether any thread of its warp has.
  [[nodiscard]] __device__ bool reaches(std::int64_t step) const {
    return word(step) - threadIdx.x % kWarp < end;
  }
  /// A round's first word travels in any case.
  [[nodiscard]] __device__ bool travels(std::int64_t step) const {
    return has(step) || (leads && step % kStepsARound == 0);
  }
  [[nodiscard]] __device__ bool goes_on(std::int64_t step, std::int64_t from) const {
    return step == from || (step < from + kStepsARound && reaches(step));
  }
};

__device__ void send_round(const Cargo& cargo, const Strand& strand, std::int64_t from,
                           std::uint64_t* slots) {
  for (std::int64_t step = from; strand.goes_on(step, from); step += kStepsInFlight) {
    std::uint32_t data[kStepsInFlight];
#pragma unroll
    for (int u = 0; u < kStepsInFlight; ++u) {
      data[u] = strand.has(step + u) ? cargo.load(strand.word(step + u)) : 0;
    }
#pragma unroll
    for (int u = 0; u < kStepsInFlight; ++u) {
      if (!strand.travels(step + u)) continue;
      shared(slots[(step + u - from) * kWarp]).store(kFull | data[u], cuda::memory_order_relaxed);
    }
  }
}

/// What did not come has all its bits set, which is a NaN.
__device__ void receive_round(const Links& links, int other, const Cargo& cargo,
                              const Strand& strand, std::int64_t from, std::uint64_t* slots) {
  for (std::int64_t step = from; strand.goes_on(step, from); step += kStepsInFlight) {
    std::uint64_t* const first = slots + (step - from) * kWarp;
    std::uint64_t words[kStepsInFlight];
    const bool came = await(links.bounds, other, [&] {
      std::uint64_t all = kFull;
#pragma unroll
      for (int u = 0; u < kStepsInFlight; ++u) {
        words[u] = strand.travels(step + u)
                       ? shared(first[u * kWarp]).load(cuda::memory_order_relaxed)
                       : kFull;
      }
#pragma unroll
      for (const std::uint64_t word : words) all &= word;
      return all != 0;
    });
#pragma unroll
    for (int u = 0; u < kStepsInFlight; ++u) {
      if (strand.travels(step + u)) shared(first[u * kWarp]).store(0, cuda::memory_order_relaxed);
      if (!strand.has(step + u)) continue;
      cargo.store(strand.word(step + u), came ? static_cast<std::uint32_t>(words[u]) : ~0U);
    }
  }
}

/// A warp for each of `channels` channels to each of `count` neighbours.
__global__ void __launch_bounds__(kBlock)
    scatter_kernel(const __grid_constant__ Links links, const __grid_constant__ Neighbours all,
                   const __grid_constant__ Cargo cargo, int count, int channels, Phase phase) {
  const int warp = (blockIdx.x * kBlock + threadIdx.x) / kWarp;
  await_predecessor();
  if (phase == Phase::start) admit_successor();
  if (warp >= count * channels) return;
  const Neighbour& other = all.at[warp % count];
  const int channel = warp / count;
  const Strand out(other.sent, cargo.words(), channel, links.channels);
  const Strand in(other.received, cargo.words(), channel, links.channels);
  if (!out.reaches(0) && !in.reaches(0)) return;

  std::uint32_t& rounds = links.boxes[links.id]->rounds[other.worker][channel];
  std::uint32_t round = rounds;
  const int lane = threadIdx.x % kWarp;
  for (std::int64_t from = 0; out.reaches(from) || in.reaches(from); from += kStepsARound) {
    if (from > 0) {
      __threadfence_system();
      __syncwarp();
    }
    if (from > 0 || phase != Phase::rest) {
      send_round(cargo, out, from, links.channel(links.id, other.worker, channel, round) + lane);
    }
    if (phase == Phase::start) return;
    __syncwarp();
    receive_round(links, other.worker, cargo, in, from,
                  links.channel(other.worker, links.id, channel, round++) + lane);
  }
  __syncwarp();
  if (lane == 0) rounds = round;
}

}  // namespace

void launch_scatter(Queue& queue, const Links& links, std::span<const Neighbour> neighbours,
                    const Cargo& cargo, Phase phase) {
  Neighbours all{};
  std::ranges::copy(neighbours, all.at);
  std::int64_t most = 0;
  for (const Neighbour& one : neighbours)
    most = std::max({most, one.sent.count, one.received.count});
  const auto count = static_cast<int>(neighbours.size());
  const auto channels = static_cast<int>(
      std::min<std::int64_t>((most * cargo.words() + kWarp - 1) / kWarp, links.channels));
  launch_pointer(queue, LaunchConfig::covering(count * channels * kWarp, kBlock), Gated::early,
                 scatter_kernel, links, all, cargo, count, channels, phase);
}

}  // namespace rondo::detail::peer

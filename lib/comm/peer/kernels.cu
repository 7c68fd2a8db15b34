#include <algorithm>
#include <array>

#include "comm/peer/words.cuh"
#include "rondo/comm/operators.hpp"
#include "runtime/cuda/check.hpp"

namespace rondo::detail::peer {
namespace {

constexpr int kThreads = 256;
constexpr std::size_t kLeastChunk = std::size_t{8} << 10;

template <class T>
__device__ T apply(Operation operation, T a, T b) {
  return operation == Operation::plus    ? Plus{}(a, b)
         : operation == Operation::times ? Times{}(a, b)
         : operation == Operation::min   ? Min{}(a, b)
                                         : Max{}(a, b);
}

/// Every worker adds in worker order, so all get the same bits.
template <class T>
__global__ void reduce_kernel(const __grid_constant__ Links links, const T* in, T* out,
                              std::size_t count, Operation operation) {
  __shared__ alignas(8) std::uint32_t all[kMostWorkers][kWords];
  constexpr std::size_t kRound = kWordBytes / sizeof(T);
  for (std::size_t first = 0; first < count; first += kRound) {
    if (first > 0) {
      __threadfence_system();
      __syncthreads();
    }
    const int now = static_cast<int>(count - first < kRound ? count - first : kRound);
    exchange_words(links, reinterpret_cast<const unsigned char*>(in + first), now * sizeof(T), all);
    for (int k = threadIdx.x; out != nullptr && k < now; k += blockDim.x) {
      T total = reinterpret_cast<const T*>(all[0])[k];
      for (int worker = 1; worker < links.size; ++worker) {
        total = apply(operation, total, reinterpret_cast<const T*>(all[worker])[k]);
      }
      out[first + k] = total;
    }
  }
}

__global__ void all_gather_kernel(const __grid_constant__ Links links, const unsigned char* in,
                                  unsigned char* out, int bytes) {
  __shared__ std::uint32_t all[kMostWorkers][kWords];
  exchange_words(links, in, bytes, all);
  for (int k = threadIdx.x; k < bytes * links.size; k += blockDim.x) {
    out[k] = reinterpret_cast<const unsigned char*>(all[k / bytes])[k % bytes];
  }
}

/// Both ends cut a message alike: chunk k goes down lane k % lanes.
RONDO_HD std::size_t chunk_bytes(std::size_t bytes, int lanes) {
  const std::size_t even = (bytes / lanes + 16) / 16 * 16;
  return even < kLeastChunk ? kLeastChunk : even > kSlotBytes ? kSlotBytes : even;
}

template <class Unit>
__device__ bool copy_as(void* to, const void* from, std::size_t bytes) {
  if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from) | bytes) %
          sizeof(Unit) !=
      0) {
    return false;
  }
  constexpr int kInFlight = 4;
  const int count = static_cast<int>(bytes / sizeof(Unit));
  for (int first = threadIdx.x; first < count; first += kInFlight * kThreads) {
    Unit units[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (first + k * kThreads < count)
        units[k] = static_cast<const Unit*>(from)[first + k * kThreads];
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (first + k * kThreads < count) static_cast<Unit*>(to)[first + k * kThreads] = units[k];
    }
  }
  return true;
}

__device__ void copy(void* to, const void* from, std::size_t bytes) {
  copy_as<uint4>(to, from, bytes) || copy_as<std::uint64_t>(to, from, bytes) ||
      copy_as<std::uint32_t>(to, from, bytes) || copy_as<unsigned char>(to, from, bytes);
}

/// One block moves its lane's share of a message.
__device__ void move_chunks(const Links& links, const Message& message, bool sending, int lane) {
  LaneCounters& mine = links.boxes[links.id]->lanes[message.worker][lane];
  LaneCounters& theirs = links.boxes[message.worker]->lanes[links.id][lane];
  const int sender = sending ? links.id : message.worker;
  char* const slots =
      reinterpret_cast<char*>(links.boxes[sending ? message.worker : links.id] + 1) +
      kSlotBytes * 2 * (sender * links.lanes + lane);
  std::uint64_t& count = sending ? mine.sent : mine.received;
  const std::size_t chunk = chunk_bytes(message.bytes, links.lanes);

  for (std::size_t at = lane * chunk; at < message.bytes; at += links.lanes * chunk) {
    const std::uint64_t n = count;
    const bool ready = threadIdx.x != 0 || await(links.bounds, message.worker, [&] {
                         return sending
                                    ? shared(mine.taken).load(cuda::memory_order_acquire) + 2 > n
                                    : shared(mine.written).load(cuda::memory_order_acquire) > n;
                       });
    if (__syncthreads_and(ready) == 0) return;
    char* const data = static_cast<char*>(message.data) + at;
    char* const slot = slots + n % 2 * kSlotBytes;
    copy(sending ? slot : data, sending ? data : slot,
         message.bytes - at < chunk ? message.bytes - at : chunk);
    __syncthreads();
    if (threadIdx.x == 0) {
      count = n + 1;
      shared(sending ? theirs.written : theirs.taken).store(n + 1, cuda::memory_order_release);
    }
    __syncthreads();
  }
}

/// Sends first, so that their blocks start before those that wait.
struct Messages {
  Message at[kMostMessages];
  int sends;
  int count;
};

/// A row of blocks for each message, a block for each lane. Messages that share a worker and a
/// direction go one after another, by the row of the first.
__global__ void __launch_bounds__(kThreads)
    transfer_kernel(const __grid_constant__ Links links,
                    const __grid_constant__ Messages messages) {
  const int row = blockIdx.y;
  const bool sending = row < messages.sends;
  for (int k = sending ? 0 : messages.sends; k < (sending ? messages.sends : messages.count); ++k) {
    if (messages.at[k].worker != messages.at[row].worker) continue;
    if (k < row) return;
    move_chunks(links, messages.at[k], sending, blockIdx.x);
  }
}

std::size_t chunks_of(const Links& links, const Message& message) {
  const std::size_t chunk = chunk_bytes(message.bytes, links.lanes);
  return (message.bytes + chunk - 1) / chunk;
}

int threads_for(const Links& links, std::size_t bytes) {
  const std::size_t words = (bytes + 3) / 4 * links.size;
  return static_cast<int>(std::min<std::size_t>((words + 31) / 32 * 32, kThreads));
}

}  // namespace

void launch_reduce(cudaStream_t stream, const Links& links, const Reduction& reduction) {
  const Arithmetic& arithmetic = reduction.arithmetic;
  visit_element(arithmetic.type, [&]<class T>(T) {
    launch_on_stream(stream, 1, threads_for(links, arithmetic.bytes()), reduce_kernel<T>, links,
                     static_cast<const T*>(reduction.in), static_cast<T*>(reduction.out),
                     arithmetic.count, arithmetic.operation);
  });
}

void launch_all_gather(cudaStream_t stream, const Links& links, const void* in, void* out,
                       std::size_t bytes) {
  launch_on_stream(stream, 1, threads_for(links, bytes), all_gather_kernel, links,
                   static_cast<const unsigned char*>(in), static_cast<unsigned char*>(out),
                   static_cast<int>(bytes));
}

void launch_transfer(cudaStream_t stream, const Links& links, std::span<const Message> sends,
                     std::span<const Message> receives) {
  Messages messages{.sends = static_cast<int>(sends.size()),
                    .count = static_cast<int>(sends.size() + receives.size())};
  std::copy(receives.begin(), receives.end(), std::copy(sends.begin(), sends.end(), messages.at));
  std::size_t lanes = 1;
  for (int k = 0; k < messages.count; ++k)
    lanes = std::max(lanes, chunks_of(links, messages.at[k]));
  launch_on_stream(stream, dim3(std::min<std::size_t>(lanes, links.lanes), messages.count),
                   kThreads, transfer_kernel, links, messages);
}

bool fit_slots(const Links& links, std::span<const Message> sends) {
  std::array<std::size_t, kMostWorkers> down_first_lane{};
  return std::all_of(sends.begin(), sends.end(), [&](const Message& message) {
    return (down_first_lane.at(message.worker) +=
            (chunks_of(links, message) + links.lanes - 1) / links.lanes) <= 2;
  });
}

}  // namespace rondo::detail::peer

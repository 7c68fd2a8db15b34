#include "comm/host_comm.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "runtime/stream.hpp"

namespace rondo::detail {
namespace {

struct InOut {
  const std::byte* in;
  std::byte* out;
};

struct SentAndReceived {
  std::map<int, Bytes> out;
  std::map<int, Bytes> in;
};

/// Precedes each worker's parcel in the bundle for a rank. A size of 0 is the bundle's padding.
struct ParcelHeader {
  int from;
  int to;
  std::size_t bytes;
};

template <class T>
T& argument_as(void* argument) {
  return *static_cast<T*>(argument);
}

void hand_out(const Bytes& result, std::span<void* const> arguments) {
  for (void* argument : arguments) {
    if (std::byte* out = argument_as<InOut>(argument).out)
      std::copy(result.begin(), result.end(), out);
  }
}

}  // namespace

Failure current_failure(int depth) {
  try {
    throw;
  } catch (const Interrupted& error) {
    return {error, depth, true};
  } catch (const Error& error) {
    return {error, is_stop(error) ? 0 : depth};
  } catch (const std::bad_alloc&) {
    return {Error(ErrorKind::out_of_memory, "the host is out of memory"), depth};
  } catch (const std::exception& error) {
    return {Error(ErrorKind::failure, error.what()), depth};
  } catch (...) {
    return {Error(ErrorKind::failure, "a worker threw an exception of an unknown type"), depth};
  }
}

void HostComm::barrier() {
  if (!is_alone()) pool_.meet(place_, nullptr, WorkerPool::Agreement::seek, nullptr);
}

void HostComm::meet_within_rank() {
  if (!is_alone()) pool_.meet(place_, nullptr, WorkerPool::Agreement::skip, nullptr);
}

std::optional<Error> HostComm::attempt(const std::function<void()>& work,
                                       const std::atomic<int>* stop) {
  const Scoped flag(stop_, stop != nullptr ? stop : stop_);
  const int depth = ++depth_;
  try {
    try {
      work();
      barrier();
    } catch (const AgreedError&) {
      throw;
    } catch (...) {
      pool_.meet_after_failure(place_, current_failure(depth));
    }
  } catch (const AgreedError& error) {
    depth_ = depth - 1;
    const bool is_own_stop = stop != nullptr && is_stop(error) && !pool_.broken();
    // The worker that failed has left an outer attempt.
    if (error.depth() < depth && !is_own_stop) throw;
    return Error(error.kind(), error.what());
  }
  depth_ = depth - 1;
  return std::nullopt;
}

void HostComm::all_reduce(const void* in, void* out, const Arithmetic& arithmetic) {
  if (is_alone()) return all_gather(in, out, arithmetic.bytes());
  InOut mine{static_cast<const std::byte*>(in), static_cast<std::byte*>(out)};
  pool_.meet(place_, &mine, WorkerPool::Agreement::seek, [&](std::span<void* const> arguments) {
    Bytes total(mine.in, mine.in + arithmetic.bytes());
    for (void* other : arguments.subspan(1)) {
      reduce_locally(argument_as<InOut>(other).in, total.data(), arithmetic);
    }
    hand_out(pool_.link_.all_reduce(std::move(total), arithmetic), arguments);
  });
}

void HostComm::all_gather(const void* in, void* out, std::size_t bytes) {
  InOut mine{static_cast<const std::byte*>(in), static_cast<std::byte*>(out)};
  if (is_alone()) {
    if (in != out) std::copy_n(mine.in, bytes, mine.out);
    return;
  }
  pool_.meet(place_, &mine, WorkerPool::Agreement::seek, [&](std::span<void* const> arguments) {
    Bytes here;
    for (void* argument : arguments) {
      const std::byte* part = argument_as<InOut>(argument).in;
      here.insert(here.end(), part, part + bytes);
    }
    std::vector<std::size_t> sizes(pool_.ranks());
    for (int rank = 0; rank < pool_.ranks(); ++rank) {
      sizes[rank] = bytes * (pool_.first_worker(rank + 1) - pool_.first_worker(rank));
    }
    hand_out(pool_.link_.all_gather(here, sizes), arguments);
  });
}

Bytes HostComm::broadcast_bytes(Bytes bytes, int root) {
  if (is_alone()) return bytes;
  pool_.meet(place_, &bytes, WorkerPool::Agreement::seek, [&](std::span<void* const> arguments) {
    const int root_rank = pool_.rank_of(root);
    Bytes source;
    if (root_rank == pool_.rank()) source = std::move(argument_as<Bytes>(arguments[root - id()]));
    source = pool_.link_.broadcast(std::move(source), root_rank);
    for (void* argument : arguments) argument_as<Bytes>(argument) = source;
  });
  return bytes;
}

std::map<int, Bytes> HostComm::exchange_bytes(std::map<int, Bytes> parcels) {
  if (is_alone()) return parcels;
  SentAndReceived mine{std::move(parcels), {}};
  pool_.meet(place_, &mine, WorkerPool::Agreement::seek, [&](std::span<void* const> arguments) {
    const auto inbox = [&](int to) -> auto& {
      return argument_as<SentAndReceived>(arguments[to - id()]).in;
    };
    std::map<int, Bytes> bundles;
    for (int from = id(); void* argument : arguments) {
      for (auto& [to, bytes] : argument_as<SentAndReceived>(argument).out) {
        const int rank = pool_.rank_of(to);
        if (rank == pool_.rank()) {
          inbox(to)[from] = std::move(bytes);
          continue;
        }
        const ParcelHeader header{from, to, bytes.size()};
        const auto head = std::as_bytes(std::span(&header, 1));
        Bytes& bundle = bundles[rank];
        bundle.insert(bundle.end(), head.begin(), head.end());
        bundle.insert(bundle.end(), bytes.begin(), bytes.end());
        bytes = Bytes();
      }
      ++from;
    }
    for (auto& [rank, bundle] : pool_.link_.exchange(std::move(bundles))) {
      ParcelHeader header{};
      for (std::size_t at = 0; at + sizeof header <= bundle.size(); at += header.bytes) {
        std::memcpy(&header, &bundle[at], sizeof header);
        if (header.bytes == 0) break;
        at += sizeof header;
        inbox(header.to)[header.from].assign(&bundle[at], &bundle[at] + header.bytes);
      }
      bundle = Bytes();
    }
  });
  return std::move(mine.in);
}

}  // namespace rondo::detail

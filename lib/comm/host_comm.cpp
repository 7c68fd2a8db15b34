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

struct Mail {
  std::map<int, Bytes> out;
  std::map<int, Bytes> in;
};

/// Precedes each worker's parcel in the bundle for a rank. A size of 0 is the bundle's padding.
struct Label {
  int from;
  int to;
  std::size_t bytes;
};

template <class T>
T& seat(void* brought) {
  return *static_cast<T*>(brought);
}

void hand_out(const Bytes& result, std::span<void* const> seats) {
  for (void* brought : seats) {
    if (std::byte* out = seat<InOut>(brought).out) std::copy(result.begin(), result.end(), out);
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

void HostComm::barrier() { crew_.meet(place_, nullptr, Crew::Agreement::seek, nullptr); }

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
      crew_.meet_after_failure(place_, current_failure(depth));
    }
  } catch (const AgreedError& error) {
    depth_ = depth - 1;
    const bool is_own_stop = stop != nullptr && is_stop(error) && !crew_.broken();
    // The worker that failed has left an outer attempt.
    if (error.depth() < depth && !is_own_stop) throw;
    return Error(error.kind(), error.what());
  }
  depth_ = depth - 1;
  return std::nullopt;
}

void HostComm::all_reduce(const void* in, void* out, const Arithmetic& arithmetic,
                          Crew::Agreement agreement) {
  InOut mine{static_cast<const std::byte*>(in), static_cast<std::byte*>(out)};
  crew_.meet(place_, &mine, agreement, [&](std::span<void* const> seats) {
    Bytes total(mine.in, mine.in + arithmetic.bytes());
    for (void* other : seats.subspan(1)) {
      reduce_locally(seat<InOut>(other).in, total.data(), arithmetic);
    }
    hand_out(crew_.link_.all_reduce(std::move(total), arithmetic), seats);
  });
}

void HostComm::all_gather(const void* in, void* out, std::size_t bytes, Crew::Agreement agreement) {
  InOut mine{static_cast<const std::byte*>(in), static_cast<std::byte*>(out)};
  crew_.meet(place_, &mine, agreement, [&](std::span<void* const> seats) {
    Bytes here;
    for (void* brought : seats) {
      const std::byte* part = seat<InOut>(brought).in;
      here.insert(here.end(), part, part + bytes);
    }
    std::vector<std::size_t> sizes(crew_.ranks());
    for (int rank = 0; rank < crew_.ranks(); ++rank) {
      sizes[rank] = bytes * (crew_.first_worker(rank + 1) - crew_.first_worker(rank));
    }
    hand_out(crew_.link_.all_gather(here, sizes), seats);
  });
}

Bytes HostComm::broadcast_bytes(Bytes bytes, int root) {
  crew_.meet(place_, &bytes, Crew::Agreement::seek, [&](std::span<void* const> seats) {
    const int root_rank = crew_.rank_of(root);
    Bytes source;
    if (root_rank == crew_.rank()) source = std::move(seat<Bytes>(seats[root - id()]));
    source = crew_.link_.broadcast(std::move(source), root_rank);
    for (void* brought : seats) seat<Bytes>(brought) = source;
  });
  return bytes;
}

std::map<int, Bytes> HostComm::exchange_bytes(std::map<int, Bytes> parcels) {
  Mail mine{std::move(parcels), {}};
  crew_.meet(place_, &mine, Crew::Agreement::seek, [&](std::span<void* const> seats) {
    const auto inbox = [&](int to) -> auto& { return seat<Mail>(seats[to - id()]).in; };
    std::map<int, Bytes> bundles;
    for (int from = id(); void* brought : seats) {
      for (auto& [to, bytes] : seat<Mail>(brought).out) {
        const int rank = crew_.rank_of(to);
        if (rank == crew_.rank()) {
          inbox(to)[from] = std::move(bytes);
          continue;
        }
        const Label label{from, to, bytes.size()};
        const auto head = std::as_bytes(std::span(&label, 1));
        Bytes& bundle = bundles[rank];
        bundle.insert(bundle.end(), head.begin(), head.end());
        bundle.insert(bundle.end(), bytes.begin(), bytes.end());
        bytes = Bytes();
      }
      ++from;
    }
    for (auto& [rank, bundle] : crew_.link_.exchange(std::move(bundles))) {
      Label label{};
      for (std::size_t at = 0; at + sizeof label <= bundle.size(); at += label.bytes) {
        std::memcpy(&label, &bundle[at], sizeof label);
        if (label.bytes == 0) break;
        at += sizeof label;
        inbox(label.to)[label.from].assign(&bundle[at], &bundle[at] + label.bytes);
      }
      bundle = Bytes();
    }
  });
  return std::move(mine.in);
}

}  // namespace rondo::detail

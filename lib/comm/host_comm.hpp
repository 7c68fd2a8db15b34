#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "comm/worker_pool.hpp"

namespace rondo::detail {

/// The exception being handled, as a failure at `depth`.
Failure current_failure(int depth);

/// Values by the worker that they go to, or came from.
template <class T>
using Parcels = std::map<int, std::vector<T>>;

/// The host's view of the team, for one worker: blocking collectives on host memory, for set-up.
/// Each begins by agreeing that no worker has failed. So code between them simply throws, on one
/// worker or on many, and all of them throw the error of the first.
class HostComm {
 public:
  HostComm(WorkerPool& pool, int place, bool is_alone = false)
      : pool_(pool),
        place_(place),
        alone_(is_alone ? nullptr : std::make_unique<HostComm>(pool, place, true)) {}

  [[nodiscard]] int id() const {
    return is_alone() ? 0 : pool_.first_worker(pool_.rank()) + place_;
  }
  [[nodiscard]] int size() const { return is_alone() ? 1 : pool_.workers(); }
  /// This worker as a team of one, which meets nobody. Its errors come to the whole team's next
  /// meeting, so it has no `attempt`.
  [[nodiscard]] HostComm& alone() { return is_alone() ? *this : *alone_; }
  /// Which of its rank's workers this is.
  [[nodiscard]] int place() const { return place_; }
  [[nodiscard]] const WorkerPool& pool() const { return pool_; }

  [[nodiscard]] bool in_meeting() const {
    return pool_.in_meeting_[place_] != 0 || (place_ == 0 && pool_.agreeing_);
  }

  void barrier();
  /// A barrier of this rank's workers, which seeks no agreement.
  void meet_within_rank();

  /// Runs `work`, which may hold collectives, and returns the error that all agreed on, if any. A
  /// stop is thrown on, unless this call has a `stop` flag, as of `WorkerPool::stop_when`, of its
  /// own.
  std::optional<Error> attempt(const std::function<void()>& work,
                               const std::atomic<int>* stop = nullptr);

  template <Element T>
  void all_reduce(std::span<T> values, Operation operation) {
    all_reduce(values.data(), values.data(), {values.size(), element_type<T>(), operation});
  }
  template <Element T>
  T all_reduce(T value, Operation operation) {
    all_reduce(std::span<T>(&value, 1), operation);
    return value;
  }
  bool any(bool mine) { return all_reduce(mine ? 1 : 0, Operation::max) != 0; }
  bool all(bool mine) { return !any(!mine); }

  /// Every worker's value, in worker order.
  template <class T>
  std::vector<T> all_gather(const T& value) {
    std::vector<T> values(size());
    all_gather(&value, values.data(), sizeof(T));
    return values;
  }

  /// Adds all workers' values to `total` in order, and returns what it was just before this one's.
  template <class T>
  T scan(const T& value, T& total) {
    T before = total;
    for (int worker = 0; const T& one : all_gather(value)) {
      if (worker++ == id()) before = total;
      total += one;
    }
    return before;
  }

  /// The vector or string of `root`; those of the others are ignored.
  template <class Values, class T = typename Values::value_type>
  Values broadcast(const Values& values, int root) {
    return from_bytes<T, Values>(broadcast_bytes(to_bytes<T>(values), root));
  }
  /// Worker 0 alone calls `make`, and all get the value, vector or string that it returns.
  template <class Make, class T = std::invoke_result_t<Make>>
  T from_first(Make make) {
    if constexpr (requires(T values) { values.resize(0); }) {
      return broadcast(id() == 0 ? make() : T{}, 0);
    } else {
      return from_first([&] { return std::vector<T>{make()}; }).front();
    }
  }

  /// Delivers each parcel, and returns those that came here. The receivers need not know of them,
  /// and only workers that have something for each other exchange messages. Empty ones are dropped.
  template <class T>
  Parcels<T> exchange(Parcels<T> parcels) {
    std::map<int, Bytes> out;
    for (auto& [to, values] : parcels) {
      if (!values.empty()) out[to] = to_bytes<T>(std::exchange(values, {}));
    }
    Parcels<T> in;
    for (auto& [from, bytes] : exchange_bytes(std::move(out))) {
      in[from] = from_bytes<T>(std::exchange(bytes, {}));
    }
    return in;
  }

  /// For the host backend's transport: see `WorkerPool::stop_when`.
  void meet_if_stoppable() {
    if (stop_ != nullptr) barrier();
  }

 private:
  friend class WorkerPool;

  [[nodiscard]] bool is_alone() const { return !alone_; }
  void all_reduce(const void* in, void* out, const Arithmetic& arithmetic);
  void all_gather(const void* in, void* out, std::size_t bytes);
  Bytes broadcast_bytes(Bytes bytes, int root);
  std::map<int, Bytes> exchange_bytes(std::map<int, Bytes> parcels);

  WorkerPool& pool_;
  int place_;
  std::unique_ptr<HostComm> alone_;
  int depth_ = 0;
  const std::atomic<int>* stop_ = nullptr;
};

}  // namespace rondo::detail

namespace rondo {
// The programs and their libraries are written on these too.
using detail::HostComm;
using detail::Operation;
using detail::Parcels;
}  // namespace rondo

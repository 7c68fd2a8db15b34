#pragma once

#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "comm/crew.hpp"

namespace rondo::detail {

template <class T>
Bytes to_bytes(std::span<const T> values) {
  const auto bytes = std::as_bytes(values);
  return {bytes.begin(), bytes.end()};
}

template <class T>
std::vector<T> from_bytes(std::span<const std::byte> bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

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
  HostComm(Crew& crew, int place) : crew_(crew), place_(place) {}

  [[nodiscard]] int id() const { return crew_.first_worker(crew_.rank()) + place_; }
  [[nodiscard]] int size() const { return crew_.workers(); }
  /// Which of its rank's workers this is.
  [[nodiscard]] int place() const { return place_; }
  [[nodiscard]] const Crew& crew() const { return crew_; }

  [[nodiscard]] bool in_meeting() const {
    return crew_.in_meeting_[place_] != 0 || (place_ == 0 && crew_.agreeing_);
  }

  void barrier();

  /// Runs `work`, which may hold collectives, and returns the error that all agreed on, if any. A
  /// stop is thrown on, unless this call has a `stop` flag, as of `Crew::stop_when`, of its own.
  std::optional<Error> attempt(const std::function<void()>& work,
                               const std::atomic<int>* stop = nullptr);

  template <Element T>
  void all_reduce(std::span<T> values, Operation operation) {
    all_reduce(values.data(), values.data(), {values.size(), element_type<T>(), operation},
               Crew::Agreement::seek);
  }
  template <Element T>
  T all_reduce(T value, Operation operation) {
    all_reduce(std::span<T>(&value, 1), operation);
    return value;
  }

  /// Every worker's value, in worker order.
  template <class T>
  std::vector<T> all_gather(const T& value) {
    std::vector<T> all(size());
    all_gather(&value, all.data(), sizeof(T), Crew::Agreement::seek);
    return all;
  }

  /// The values of `root`; those of the others are ignored.
  template <class T>
  std::vector<T> broadcast(const std::vector<T>& values, int root) {
    return from_bytes<T>(broadcast_bytes(to_bytes<T>(values), root));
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

  // For the `mpi` transport, which cannot afford an agreement for each operation of a solve.
  void all_reduce_directly(const void* in, void* out, const Arithmetic& arithmetic) {
    all_reduce(in, out, arithmetic, Crew::Agreement::skip);
  }
  void all_gather_directly(const void* in, void* out, std::size_t bytes) {
    all_gather(in, out, bytes, stop_ != nullptr ? Crew::Agreement::seek : Crew::Agreement::skip);
  }
  void transfer_directly(std::span<const Message> sends, std::span<const Message> receives) {
    if (stop_ != nullptr) barrier();
    crew_.post_office_.transfer(id(), sends, receives);
  }

 private:
  friend class Crew;

  void all_reduce(const void* in, void* out, const Arithmetic& arithmetic,
                  Crew::Agreement agreement);
  void all_gather(const void* in, void* out, std::size_t bytes, Crew::Agreement agreement);
  Bytes broadcast_bytes(Bytes bytes, int root);
  std::map<int, Bytes> exchange_bytes(std::map<int, Bytes> parcels);

  Crew& crew_;
  int place_;
  int depth_ = 0;
  const std::atomic<int>* stop_ = nullptr;
};

}  // namespace rondo::detail

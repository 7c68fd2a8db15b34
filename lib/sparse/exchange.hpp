#pragma once

#include <functional>
#include <span>
#include <vector>

#include "rondo/comm/team.hpp"
#include "sparse/csr.hpp"
#include "sparse/host_rows.hpp"

namespace rondo::detail {

/// An array over a worker's own indices and then its ghosts, which lie apart.
template <class T>
struct GhostedView {
  const T* own;
  const T* ghosts;
  std::int64_t own_count;

  RONDO_HD T operator[](std::int64_t i) const {
    return i < own_count ? own[i] : ghosts[i - own_count];
  }
};

/// The ghosts that `Exchange::fetch` brought, and the own part that goes with them.
template <class T>
struct Ghosted {
  View<const T> own;
  Buffer<T> ghosts;

  [[nodiscard]] GhostedView<T> view() const { return {own.data(), ghosts.data(), std::ssize(own)}; }
};

/// The plan by which a worker gets its ghosts: entries of a vector, or rows of a matrix, that
/// others own. All that moves data is collective. `exchange` is for solves, and may start kernels
/// that wait. The rest goes through the host, so set-up may use it between allocations.
class Exchange {
 public:
  /// A run of the ghosts, or of the entries that are sent.
  struct Neighbour {
    int worker;
    Index first;
    Index count;
  };

  /// Work to do while the messages travel, and operations to start with them.
  struct Overlap {
    std::function<void(Queue&)> meanwhile;
    std::function<void(Communicator::Group&)> along;
  };

  /// Collective. `ghosts` are global indices. For `exchange` they must ascend.
  Exchange(Worker& worker, Partition partition, std::span<const GlobalIndex> ghosts);

  /// Capturable. Fetches the ghosts of `own` into `ghosts<T>()`.
  template <class T>
  void exchange(const T* own, const Overlap& overlap = {});

  /// Good until the next exchange.
  template <class T>
  [[nodiscard]] const T* ghosts() const {
    return reinterpret_cast<const T*>(received_.data());
  }

  /// `own` holds `width` values of any type for each of this worker's indices.
  template <class T>
  [[nodiscard]] Ghosted<T> fetch(const T* own, int width = 1) const {
    Ghosted<T> array{View(own, partition_.count(worker_.id()) * width),
                     {worker_.queue(), received_.size() * width}};
    fetch_bytes(own, array.ghosts.data(), sizeof(T) * width);
    return array;
  }

  /// The ghosts' rows of a matrix.
  template <class Value>
  [[nodiscard]] HostRows fetch_rows(BasicCsrView<Value> own) const;

  /// The other way: sends each place to the owner of its column, and returns those that came here.
  [[nodiscard]] std::vector<RowColumn> send_to_owners(const std::vector<RowColumn>& places) const;

  [[nodiscard]] Worker& worker() const { return worker_; }
  [[nodiscard]] const Partition& partition() const { return partition_; }
  [[nodiscard]] const std::vector<Neighbour>& sources() const { return sources_; }
  [[nodiscard]] const std::vector<Neighbour>& targets() const { return targets_; }

 private:
  [[nodiscard]] bool is_idle() const { return worker_.team_size() == 1 && sources_.empty(); }
  void fetch_bytes(const void* own, void* ghosts, std::size_t item_bytes) const;

  Worker& worker_;
  Partition partition_;
  std::vector<Neighbour> sources_;
  std::vector<Neighbour> targets_;
  /// The own indices that others want, target after target.
  Buffer<Index> picks_;
  /// Empty where each target wants one run of the vector, which is then sent from where it lies.
  Buffer<double> packed_;
  Buffer<double> received_;
};

}  // namespace rondo::detail

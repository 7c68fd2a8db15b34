#pragma once

#include <functional>
#include <span>
#include <vector>

#include "rondo/comm/team.hpp"
#include "rondo/runtime/buffer.hpp"
#include "sparse/partition.hpp"

namespace rondo::detail {

/// The plan by which a worker gets the entries of a vector that others own: its ghosts.
class Halo {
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

  /// Collective. `ghosts` are global indices, ascending.
  Halo(Worker& worker, const Partition& partition, std::span<const GlobalIndex> ghosts);

  /// Collective and capturable. Fetches the ghosts of `own` into `ghosts<T>()`.
  template <class T>
  void exchange(const T* own, const Overlap& overlap = {});

  /// Good until the next exchange.
  template <class T>
  [[nodiscard]] const T* ghosts() const {
    return reinterpret_cast<const T*>(received_.data());
  }

  [[nodiscard]] const std::vector<Neighbour>& sources() const { return sources_; }
  [[nodiscard]] const std::vector<Neighbour>& targets() const { return targets_; }

 private:
  Worker& worker_;
  std::vector<Neighbour> sources_;
  std::vector<Neighbour> targets_;
  /// Empty where each target wants one run of the vector, which is then sent from where it lies.
  Buffer<Index> picks_;
  Buffer<double> packed_;
  Buffer<double> received_;
};

}  // namespace rondo::detail

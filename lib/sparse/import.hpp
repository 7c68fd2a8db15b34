#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "rondo/comm/team.hpp"
#include "rondo/runtime/buffer.hpp"
#include "sparse/partition.hpp"

namespace rondo::detail {

/// An array over a worker's own indices and then its ghosts, which lie apart.
template <class T>
struct WithGhosts {
  const T* own;
  const T* ghosts;
  std::int64_t own_count;

  RONDO_HD T operator[](std::int64_t i) const {
    return i < own_count ? own[i] : ghosts[i - own_count];
  }
};

/// What an `Import` brought, and the own part that goes with it.
template <class T>
struct Imported {
  View<const T> own;
  Buffer<T> ghosts;

  [[nodiscard]] WithGhosts<T> view() const { return {own.data(), ghosts.data(), std::ssize(own)}; }
};

/// Set-up's counterpart of `Halo`. It goes through the host's collectives, so it may be used
/// between allocations, for data of any type, and for indices in any order.
class Import {
 public:
  struct Asker {
    int worker;
    Index count;
  };

  /// Collective. `wanted` are global indices that other workers own.
  Import(Worker& worker, const Partition& partition, std::span<const GlobalIndex> wanted);

  /// Collective. `own` holds `width` values for each of this worker's indices.
  template <class T>
  [[nodiscard]] Imported<T> fetch(const T* own, int width = 1) const {
    Imported<T> imported{{own, own_count_ * width}, {worker_.queue(), owners_.size() * width}};
    fetch_bytes(own, imported.ghosts.data(), sizeof(T) * width);
    return imported;
  }

  /// Of each wanted index.
  [[nodiscard]] const std::vector<int>& owners() const { return owners_; }
  [[nodiscard]] const std::vector<Asker>& askers() const { return askers_; }
  /// The own indices that others want, asker after asker, on the device.
  [[nodiscard]] View<const Index> picks() const { return picks_.view(); }

 private:
  void fetch_bytes(const void* own, void* ghosts, std::size_t item_bytes) const;

  Worker& worker_;
  std::size_t own_count_;
  std::vector<int> owners_;
  std::vector<Asker> askers_;
  Buffer<Index> picks_;
};

}  // namespace rondo::detail

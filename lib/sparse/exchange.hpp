#pragma once

#include "comm/scatter.hpp"
#include "sparse/ghosts.hpp"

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

/// The plan by which a worker gets its ghosts: entries of a vector that others own. It is built on
/// the devices, and all that moves data is collective.
class Exchange {
 public:
  /// Collective. It refers to the places of `ghosts`, if they have any.
  Exchange(Worker& worker, Partition partition, GhostsView ghosts);

  /// What moves the ghosts of `own`, which has `width` values for each index, into `ghosts`.
  template <class T>
  [[nodiscard]] Cargo cargo(const T* own, T* ghosts, int width = 1) const {
    Cargo cargo = Cargo::of(own, ghosts, width);
    cargo.picks = picks_.data();
    cargo.places = places_;
    return cargo;
  }
  /// Its items are the ghosts in ascending order.
  [[nodiscard]] const Scatter& scatter() const { return scatter_; }
  /// The own indices that others want, neighbour after neighbour.
  [[nodiscard]] View<const Index> picks() const { return picks_.view(); }

  /// For set-up.
  template <class T>
  [[nodiscard]] Ghosted<T> fetch(const T* own, int width = 1) const {
    Ghosted<T> array{View(own, partition_.count(worker().id()) * width),
                     Buffer<T>(worker().queue(), scatter_.received() * width)};
    scatter_.run(cargo(own, array.ghosts.data(), width));
    return array;
  }

  [[nodiscard]] Worker& worker() const { return scatter_.worker(); }
  [[nodiscard]] const Partition& partition() const { return partition_; }

 private:
  Partition partition_;
  Scatter scatter_;
  Buffer<Index> picks_;
  const Index* places_;
};

/// An exchange with room for the ghosts of one vector, so that it need not allocate.
class Halo : public Exchange {
 public:
  /// Collective. The ghosts ascend.
  Halo(Worker& worker, Partition partition, const Buffer<GlobalIndex>& ghosts)
      : Exchange(worker, std::move(partition), ascending(ghosts)),
        received_(worker.queue(), ghosts.size()),
        staging_(scatter().staging_for(cargo<double>(nullptr, nullptr))) {}

  /// Fetches the ghosts of `own` into `ghosts<T>()`, as `Scatter::enqueue` does.
  template <class T>
  void exchange(const T* own, const Overlap& overlap = {}) {
    static_assert(sizeof(T) <= sizeof(double));
    scatter().enqueue(cargo(own, ghosts<T>()), staging_.data(), overlap);
  }

  /// Good until the next exchange.
  template <class T>
  [[nodiscard]] T* ghosts() {
    return reinterpret_cast<T*>(received_.data());
  }

 private:
  Buffer<double> received_;
  Buffer<std::uint32_t> staging_;
};

}  // namespace rondo::detail

#pragma once

// A small matrix, and its vectors, whole on every worker.

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// Where an all-gather leaves the workers' parts: each in a slot as long as the longest.
struct SlotsView {
  const GlobalIndex* starts;
  Offset length;

  /// The global index of what lies at a position, or -1.
  RONDO_HD GlobalIndex operator()(Offset position) const {
    const Offset worker = position / length;
    const GlobalIndex index = starts[worker] + position % length;
    return index < starts[worker + 1] ? index : -1;
  }
};

/// An all-gather of parts of unlike lengths.
class AllGather {
 public:
  AllGather(Worker& worker, Partition parts);

  [[nodiscard]] GlobalIndex first() const { return parts_.first(worker_.id()); }
  [[nodiscard]] SlotsView slots() const { return {starts_.data(), longest_}; }
  [[nodiscard]] Offset positions() const { return longest_ * worker_.team_size(); }
  [[nodiscard]] Offset own_position() const { return longest_ * worker_.id(); }

  /// Collective and capturable. `slots` holds this worker's part, and gets the others'.
  template <class T>
  void enqueue(T* slots, int width = 1) const {
    replicate_bytes(worker_, slots, sizeof(T) * longest_ * width);
  }

  /// Collective, for set-up. There are `width` values for each index.
  template <class T>
  void gather(const T* own, T* whole, int width = 1) const;
  template <class T>
  [[nodiscard]] Buffer<T> whole(const Buffer<T>& own, int width = 1) const {
    Buffer<T> all(worker_.queue(), parts_.rows() * width);
    gather(own.data(), all.data(), width);
    return all;
  }

 private:
  Worker& worker_;
  Partition parts_;
  Buffer<GlobalIndex> starts_;
  Offset longest_ = 0;
};

/// Every worker's copy of a square matrix, which belongs to that worker `alone`.
class Replica {
 public:
  /// Collective.
  explicit Replica(const Pattern& a);

  /// Collective. From a matrix with that pattern.
  void copy_values(const Matrix& a) { entries_.gather(a.csr().values, matrix_.values().data()); }

  [[nodiscard]] Matrix& matrix() { return matrix_; }
  /// For its vectors.
  [[nodiscard]] const AllGather& rows() const { return rows_; }

 private:
  AllGather rows_;
  AllGather entries_;
  Matrix matrix_;
};

}  // namespace rondo::detail

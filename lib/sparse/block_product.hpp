#pragma once

// Products of a matrix and a block. A column's bits depend neither on the others, nor on the width,
// nor on the partition.

#include "sparse/block.hpp"
#include "sparse/matrix.hpp"
#include "sparse/replica.hpp"

namespace rondo::detail {

/// A matrix, with what it takes to multiply blocks of one width.
template <class Value, class X>
class BlockProduct {
 public:
  BlockProduct(const BasicMatrix<Value>& a, int width);

  /// Of a block that it multiplies, with its ghosts.
  [[nodiscard]] std::size_t block_size() const {
    return (a_.own_columns() + a_.ghosts().size()) * width_;
  }

  /// Collective and capturable. Fetches the ghosts of x, in one message for each neighbour, and
  /// gives Ax to the `update`, which must not write x.
  void operator()(X* x, const BlockUpdate<X>& update);
  /// The same for a block that this worker has `whole`. x is room for its part.
  void of_whole(const X* whole, X* x, const BlockUpdate<X>& update);

 private:
  void multiply(const X* x, const BlockUpdate<X>& update);

  const BasicMatrix<Value>& a_;
  int width_;
  Buffer<std::uint32_t> staging_;
  Buffer<double> segment_sums_;
};

/// Gives the `update` the block of these vectors, which is 0 in the columns that are not open.
template <class Real>
void interleave(Queue& queue, Index rows, int width, const Columns<const double>& columns,
                const BlockUpdate<Real>& update);

/// Gives the `update` a block; or with `slots`, the one whose rows an all-gather has left there.
template <class Real>
void update_from(Queue& queue, Offset rows, int width, const Real* block,
                 const BlockUpdate<Real>& update, SlotsView slots = {});

}  // namespace rondo::detail

#pragma once

#include "precond/dilu/pivots.hpp"
#include "sparse/matrix.hpp"

namespace rondo::detail {

/// The nodes that the partition cuts, of which a worker has two at most. Each of a node's workers
/// inverts its whole diagonal block. All its calls are collective.
class CutNodes {
 public:
  /// Whether the team has any.
  static bool occur(const Partition& partition, int block_size);

  CutNodes(const Matrix& a, int block_size);

  /// `shifts`, unless null, are added to the diagonal.
  void update(PivotRules rules, const double* shifts);
  /// Sets their own rows of z to `sign` times those of D^-1 r.
  void apply(double sign, const double* r, double* z);

 private:
  struct Rows;
  CutNodes(const Matrix& a, int block_size, const Rows& rows);

  const Matrix& a_;
  int size_;
  Halo halo_;
  Buffer<Index> rows_;  ///< All of theirs: own ones, or after those the halo's ghosts.
  Buffer<double> inverses_;
};

}  // namespace rondo::detail

#pragma once

// A sketch adds each row of a vector, with a random sign, into one of a few hundred buckets. That
// keeps the lengths of all combinations of a few vectors within some percent, so a least-squares
// problem can be solved on their sketches (Clarkson and Woodruff, 2013).
//
// Signs and buckets follow from global rows, and the sums are in fixed point. So a sketch has the
// same bits under any partition.

#include <span>
#include <vector>

#include "guess/system.hpp"

namespace rondo::detail {

using Sketch = std::vector<double>;

struct Sketches {
  Start start;
  Sketch b, residual;            ///< Of Db and of D (b - A guess), in the start's unit.
  std::vector<Sketch> products;  ///< Of DAx, in the unit of each x.
};

class Sketcher {
 public:
  explicit Sketcher(const Operator& a);

  /// Collective.
  Sketches sketch(const GuessedSystem& system, const double* b, const double* guess,
                  std::span<const UnitVector> vectors);
  /// The last `Sketches::start`, on the device.
  [[nodiscard]] const Start* start() const { return start_.data(); }

 private:
  Index buckets_, slots_;
  Buffer<Start> start_;
  Pinned<Start> hosts_start_;
  /// For each vector, several slots a bucket, so that few threads wait for each other.
  Buffer<std::int64_t> table_;
  Buffer<std::int64_t> totals_;
  Buffer<double> ghosts_;  ///< Of each vector.
};

}  // namespace rondo::detail

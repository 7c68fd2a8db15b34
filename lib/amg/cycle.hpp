#pragma once

#include <memory>
#include <vector>

#include "amg/direct.hpp"
#include "amg/level.hpp"
#include "precond/preconditioner.hpp"

namespace rondo::detail {

struct CyclePlan {
  AmgPrecision precision;
  /// A power of two that brings the entries of all matrices near 1. In double precision it is 1.
  double scale;
  /// For each level, the weights w of its smoother's steps x += w D^-1 (b - Ax).
  std::vector<std::vector<double>> weights;
};

/// A V-cycle, which in single precision has its own copies of the matrices.
class Cycle {
 public:
  Cycle() = default;
  virtual ~Cycle() = default;
  Cycle(const Cycle&) = delete;
  Cycle& operator=(const Cycle&) = delete;

  /// Takes the numbers of a level that it smooths. If it copies a coarse level's values, it
  /// releases them.
  virtual void load(std::size_t level, Buffer<double> l1) = 0;

  /// As `Preconditioner`'s. The second is not for a matrix that is solved directly.
  virtual void apply(const double* r, double* z) = 0;
  virtual void apply_and_sum(SumWorkspace& sums, const double* r, double* z, Rho* rho) = 0;

  /// As `Amg::cycle_bytes`.
  [[nodiscard]] virtual double bytes() const = 0;
};

/// Collective. With no `inverse`, the last level is only smoothed. It refers to all it is given.
std::unique_ptr<Cycle> make_cycle(Matrix& a, const std::vector<std::unique_ptr<Level>>& levels,
                                  const Inverse* inverse, CyclePlan plan);

}  // namespace rondo::detail

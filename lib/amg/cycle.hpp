#pragma once

#include <memory>
#include <vector>

#include "amg/level.hpp"
#include "op/operator.hpp"

namespace rondo::detail {

using CoarseLevels = std::vector<CoarseLevel*>;

template <class Owner>
CoarseLevels levels_of(const std::vector<Owner>& owners) {
  CoarseLevels levels;
  for (const Owner& owner : owners) levels.push_back(owner.get());
  return levels;
}

struct CyclePlan {
  AmgPrecision precision = AmgPrecision::double_;
  /// A power of two that brings the entries of all matrices near 1. In double precision it is 1.
  double scale = 1;
  /// For each level, the weights w of the steps x += w D^-1 (b - Ax) that its smoother has offered.
  std::vector<std::vector<double>> weights;
  /// Or else, in double precision: the smoother itself, and how often it is applied.
  std::vector<Operator*> smoothers;
  int sweeps = 1;
  /// Those that the cycle visits, the coarse solver's included.
  std::size_t levels = 1;
  /// With none, the last level is only smoothed.
  Operator* coarse = nullptr;
};

/// A V-cycle, which in single precision has its own copies of the matrices. It then takes residuals
/// whose norm is within about 1e-20 and 1e10.
class Cycle : public Operator {
 public:
  using Operator::Operator;

  /// Takes the numbers of a level that it smooths. If it copies a coarse level's values, it
  /// releases them.
  virtual void load(std::size_t level, Buffer<double> l1) = 0;
  /// The same in the transpose of a cycle with a like plan, from the numbers that this has taken.
  /// The finest level has no `transposition`, as its matrix is up to date.
  virtual void load_transposed(std::size_t level, const Cycle& original,
                               const Transposition* transposition) = 0;
};

/// Collective, for a plan with `weights` and for one with `smoothers`. The finest level is one that
/// they smooth. They refer to all they are given.
std::unique_ptr<Cycle> make_fused_cycle(Matrix& a, const CoarseLevels& levels,
                                        const CyclePlan& plan);
std::unique_ptr<Cycle> make_plain_cycle(Matrix& a, const CoarseLevels& levels,
                                        const CyclePlan& plan);

}  // namespace rondo::detail

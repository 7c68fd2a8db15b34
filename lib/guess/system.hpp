#pragma once

#include "krylov/iteration.hpp"

namespace rondo::detail {

/// On `heat`, each two more gain a factor of 1.5 up to here, and then 1.25 or less.
inline constexpr int kMostEarlierSolutions = 10;

/// What a guess is for. D is the diagonal matrix of the row weights.
struct GuessedSystem {
  Operator& a;
  SumWorkspace& sums;
  const Equations& equations;
};

/// A worker's rows of a vector on its device, and a power of two that brings its norm near 1.
struct UnitVector {
  const double* values = nullptr;
  double unit = 1;
};

/// A solve as the caller has given it.
struct Start {
  double unit = 1;  ///< For Db and the guess together.
  double b_norm = 0;
  bool is_valid = false;
  Residuals residuals;     ///< Of the guess.
  double scaled_norm = 0;  ///< |D (b - A guess)|, in the unit.
};

}  // namespace rondo::detail

#pragma once

#include <span>

#include "guess/system.hpp"

namespace rondo::detail {

struct Multiple {
  const double* vector = nullptr;
  double factor = 0;
};

/// Distances are in the unit of the solve's start.
struct Measures {
  double distance = 0;
  double unit = 1;
};

/// The passes over whole vectors that make a guess, and keep a solution. They are collective, and
/// wait.
class Combiner {
 public:
  explicit Combiner(Queue& queue) : measures_(queue, 1) {}

  /// The guess is `saved`, and becomes the sum of the multiples but in inactive rows. Either may be
  /// one of their vectors. It returns how far the guess has moved.
  double combine(const GuessedSystem& system, double* guess, std::span<const Multiple> multiples,
                 const Start* start, double* saved);
  /// Copies x. It measures the unit of x; and with a `start`, its distance from what `to` held.
  Measures keep(const GuessedSystem& system, const double* x, double* to, const Start* start);

 private:
  Pinned<Measures> measures_;
};

}  // namespace rondo::detail

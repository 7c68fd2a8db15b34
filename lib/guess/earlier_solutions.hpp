#pragma once

// A guess from the last few solutions, as Fischer's (1998), but for a matrix that may change.
// docs/sequences.md states the rules. What it does next follows from its `memory` and from those
// solutions alone, to the last bit.

#include <deque>
#include <optional>

#include "guess/combination.hpp"
#include "guess/sketches.hpp"
#include "rondo/solver.hpp"

namespace rondo::detail {

/// Its calls are collective, if they take a system.
class EarlierSolutions {
 public:
  /// What `improve` did to a guess.
  struct Trial {
    int solutions = 0;  ///< That the new guess is made from; 0 if the caller's stays.
    int products = 0;   ///< Of earlier solutions with the matrix, as the price counts them.
    double digits = 0;  ///< By which the scaled residual has fallen.
    /// For the solve, whose first residuals are the true ones of the new guess.
    Residuals bar;
  };

  void keep_at_most(int solutions);
  void note_new_values();
  void forget();

  /// Replaces x by a better guess, if it finds one. `target` is the solve's own.
  Trial improve(const GuessedSystem& system, const double* b, double* x, const Tolerances& target);
  /// Gives x the caller's guess again, as the new one has missed the bar.
  Trial withdraw(const GuessedSystem& system, const Trial& trial, double* x);
  /// After a solve that has converged.
  void remember(const GuessedSystem& system, const double* x);
  /// After any solve. `loss` is what the trial cost less what it saved, in whole solves.
  void settle(const Trial& trial, double loss, double most_debt);

  [[nodiscard]] GuessMemory memory() const;
  /// It holds no solutions, until they are given to `recall`, the oldest first.
  void resume(const GuessMemory& memory);
  void recall(const GuessedSystem& system, const double* x);

 private:
  struct Solution {
    Buffer<double> x;
    double unit = 1;
    Sketch product;  ///< Empty until it is needed, and after new values.
  };

  /// Makes `next_`, or rests if memory is short.
  bool make_room(const GuessedSystem& system);
  Sketches sketch(const GuessedSystem& system, const double* b, const double* x);
  /// Of the solutions and the guess, and the `digits` that they gain. None if those are too few.
  std::vector<Multiple> best_multiples(const Sketches& sketches, const double* guess,
                                       double& digits) const;
  void rest();

  int most_ = 0;
  GuessMemory memory_;
  std::deque<Solution> solutions_;  ///< The newest first.
  /// For the next solution. Until then it holds the caller's guess, which has that scaled residual.
  std::optional<Buffer<double>> next_;
  double callers_residual_ = 0;
  bool starts_from_callers_ = false;
  std::optional<Sketcher> sketcher_;
  std::optional<Combiner> combiner_;
};

}  // namespace rondo::detail

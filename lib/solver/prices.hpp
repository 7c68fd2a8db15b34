#pragma once

// What `auto` expects of a recipe before it has run. Prices are microseconds, but come from counts
// alone, so that a choice is the same on every run.

#include "solver/plan.hpp"

namespace rondo::detail {

class DirectAnalysis;

/// What work costs on a team.
struct Machine {
  double kernel;   ///< A launch.
  double wait;     ///< An exchange or a reduction.
  double nonzero;  ///< Each one of the whole matrix, in an iteration of CG with Jacobi.
  /// The work of multigrid's set-up, in such iterations.
  double set_up_passes;
  double level;          ///< Of ILU's two triangles.
  bool resides = false;  ///< CG with Jacobi would.
};

Machine gpu_machine(int gpus = 1, double wait = 0);
Machine host_machine(int workers = 1);
/// That of one worker if the choice is `reproducible`.
Machine machine_of(Worker& worker, const TeamInfo& team, bool reproducible);

struct Price {
  double set_up = 0;  ///< The share of it that one solve bears.
  double iteration = 1;
  double iterations = 1;  ///< If all goes well.
  /// The preconditioner suits this kind of matrix, so a weaker one will do no better.
  bool is_made_for_it = false;
  double refresh = 0;  ///< The whole of one.
  /// A try at a guess from earlier solutions, and each of their products in that.
  double guess = 2, guess_product = 0.5;

  [[nodiscard]] double iterations_a_refresh() const { return refresh / iteration; }
  [[nodiscard]] double total() const { return set_up + iteration * iterations; }
};

/// `has_blocks` if a block preconditioner is made for this matrix.
Price price_of(const Recipe& recipe, const MatrixTraits& traits, const Machine& machine,
               std::int64_t expected_solves, bool has_blocks = false);
/// The set-up of `direct`, once its fill is known.
double price_of_factoring(const DirectAnalysis& analysis, const MatrixTraits& traits);

}  // namespace rondo::detail

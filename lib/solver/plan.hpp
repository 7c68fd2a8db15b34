#pragma once

// `auto`: which trees of options to try, and in what order.

#include <optional>
#include <vector>

#include "op/registry.hpp"
#include "rondo/comm/team.hpp"
#include "rondo/solver/options.hpp"
#include "sparse/traits.hpp"

namespace rondo::detail {

struct Recipe {
  Method method;
  Precond precond;
  int restart = 0;            ///< For GMRES.
  std::optional<bool> match;  ///< For ILU.

  [[nodiscard]] bool needs_definite() const {
    return method == Method::cg || method == Method::pipecg;
  }
  [[nodiscard]] bool needs_symmetric() const {
    return needs_definite() || method == Method::minres;
  }
  bool operator==(const Recipe&) const = default;
};

/// What the hints and the matrix say of the unknowns.
struct Structure {
  /// The block preconditioner that is made for them, if any.
  std::optional<Precond> blocks;
  bool is_system = false;  ///< There are several unknowns a node, or modes.
};

/// Collective.
Structure structure_of(const Problem& problem);
/// Whether it is `amg`, or is built on that.
bool is_multilevel(Precond precond);

struct TeamCosts {
  int gpus = 1;     ///< That share the arithmetic.
  double wait = 0;  ///< Microseconds for an exchange or a reduction.
};

/// The host backend chooses as one GPU would.
TeamCosts costs_of(Worker& worker, const TeamInfo& team);

/// Whether AMG's set-up and the expected solves should take less time than Jacobi's solves, if it
/// suits the matrix. `resides` if CG with Jacobi would.
bool amg_pays(const MatrixTraits& traits, std::int64_t expected_solves, bool resides,
              TeamCosts team = {});

/// What to try, cheapest first. It depends on nothing but the options, the traits, which an
/// operator lacks, whether AMG `would_pay`, and the structure; so it is the same on every worker.
std::vector<Recipe> plan(const SolverOptions& options, const std::optional<MatrixTraits>& traits,
                         const Partition& partition, int workers, bool would_pay,
                         const Structure& structure = {});

/// The recipe with the user's keys, checked and complete.
OptionTree tree_of(const Recipe& recipe, const SolverOptions& options);

/// With the tree's paths in their shortest form, and the parts named that its keys imply.
SolverOptions with_checked_tree(const SolverOptions& options);
/// The same after a check of all else.
SolverOptions checked(const SolverOptions& options);
void check_tolerances(const Tolerances& tolerances);

}  // namespace rondo::detail

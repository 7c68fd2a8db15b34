#pragma once

// `auto`: which trees of options may be tried.

#include <optional>
#include <vector>

#include "op/registry.hpp"
#include "rondo/solver/options.hpp"
#include "sparse/traits.hpp"

namespace rondo::detail {

/// A later one is stronger. Recipes of one tier are tried in their order.
enum class Tier { diagonal, incomplete, multigrid, blocks, direct };

struct Recipe {
  Method method;
  Precond precond;
  int restart = 0;            ///< For GMRES.
  std::optional<bool> match;  ///< For ILU.
  Tier tier = Tier::diagonal;

  [[nodiscard]] bool needs_definite() const {
    return method == Method::cg || method == Method::pipecg;
  }
  [[nodiscard]] bool needs_symmetric() const {
    return needs_definite() || method == Method::minres;
  }
  bool operator==(const Recipe& other) const {
    return method == other.method && precond == other.precond && restart == other.restart &&
           match == other.match;
  }
};

/// Of one that the registry has.
inline Precond part_named(std::string_view name) { return precond_named(name).value(); }
/// Whether it is `amg`, or is built on that.
bool is_multilevel(Precond precond);

/// Collective. The block preconditioner that is made for the hints and the matrix, if any.
std::optional<Precond> blocks_for(const Problem& problem);

/// What may be tried. It depends on nothing but the options, the traits, which an operator lacks,
/// and the `blocks`; so it is the same on every worker.
std::vector<Recipe> plan(const SolverOptions& options, const std::optional<MatrixTraits>& traits,
                         const Partition& partition, int workers,
                         std::optional<Precond> blocks = {});

/// The recipe with the user's keys, checked and complete.
OptionTree tree_of(const Recipe& recipe, const SolverOptions& options);

/// With the tree's paths in their shortest form.
SolverOptions with_short_paths(const SolverOptions& options);
/// The same, and with the parts named that its keys imply.
SolverOptions with_checked_tree(const SolverOptions& options);
/// The same after a check of all else.
SolverOptions checked(const SolverOptions& options);
/// Each flat option by itself.
void check_flat_options(const SolverOptions& options);
void check_tolerances(const Tolerances& tolerances);

}  // namespace rondo::detail

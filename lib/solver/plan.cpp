#include "solver/plan.hpp"

#include <algorithm>
#include <cmath>

#include "amg/amg.hpp"
#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

constexpr int kLongestRestart = 10000;

/// The last resort: as long a cycle as 2 GiB a worker allow, up to 1,000.
int long_restart(const Partition& partition, int workers, bool reproducible) {
  GlobalIndex most = reproducible ? partition.rows() : 1;
  for (int worker = 0; worker < workers; ++worker) most = std::max(most, partition.count(worker));
  return static_cast<int>(std::min<GlobalIndex>((GlobalIndex{1} << 27) / most, 1000));
}

bool amg_suits(const SolverOptions& options, const MatrixTraits& traits) {
  const bool knows_modes = options.near_null_space.count > 0 && traits.symmetric;
  return traits.diagonal_has_one_sign() &&
         (knows_modes || 2 * traits.diffusive_rows >= traits.rows - traits.inactive_rows);
}

/// A guess. A uniform cube needs 2.5 times its side, and matrices from applications up to 40 times.
/// Errors leave a domain through the rows that do not sum to zero, so the count grows as its volume
/// over its surface; rows of unlike sizes slow that down. One damped region can hide all the rest
/// from that measure, so it only ever raises the guess.
double jacobi_iterations(const MatrixTraits& traits, bool by_leak) {
  const double side = std::cbrt(traits.rows);
  const double unlikeness = std::pow(traits.greatest_row / traits.least_row, 0.25);
  const double leaking = by_leak ? 3 * unlikeness / std::fabs(traits.mean_leak) : 0;
  return std::clamp(leaking, 5 * side, 40 * side);
}

std::vector<Recipe> candidates(const std::optional<MatrixTraits>& traits, int restart, int longest,
                               bool amg_first) {
  using enum Method;
  using enum Precond;
  if (!traits) return {{gmres, none, restart}, {gmres, none, longest}};
  std::vector<Recipe> recipes;
  const bool weak_diagonal = traits->tiny_diagonals > 0 && !traits->may_be_definite();
  if (traits->may_be_definite()) {
    recipes = {{cg, jacobi}, {cg, ilu}, {minres, jacobi}};
  } else if (!weak_diagonal) {
    recipes = {{traits->symmetric ? minres : bicgstab, jacobi}};
  }
  if (amg_first) recipes.insert(recipes.begin(), {traits->symmetric ? cg : bicgstab, amg});
  recipes.insert(recipes.end(), {{bicgstab, ilu, 0, weak_diagonal},
                                 {bicgstab, ilu, 0, !weak_diagonal},
                                 {gmres, ilu, longest, false},
                                 {gmres, ilu, longest, true},
                                 {traits->symmetric ? minres : bicgstab, none},
                                 {gmres, none, longest}});
  return recipes;
}

/// Whether a choice of the solver's goes with what the user named.
bool suits(const Recipe& recipe, const SolverOptions& options,
           const std::optional<MatrixTraits>& traits) {
  if (options.method && options.precond) return true;
  const bool definite = traits && traits->may_be_definite();
  const bool symmetric_method = recipe.needs_definite() || recipe.method == Method::minres;
  const bool positive_m = recipe.precond == Precond::none || recipe.precond == Precond::jacobi;
  if (recipe.method == Method::minres) return positive_m;
  return !symmetric_method || positive_m || definite;
}

void check_amg_options(const SolverOptions& options) {
  const int modes = options.near_null_space.count;
  if (modes < 0 || modes > kLargestBlock) {
    reject("a near null space has 0 to {} vectors, not {}", kLargestBlock, modes);
  }
  if (const double strength = options.amg.strength.value_or(0); !(strength >= 0 && strength <= 1)) {
    reject("amg-strength is 0 to 1, not {}", strength);
  }
  if (const int sweeps = options.amg.sweeps.value_or(1); sweeps < 1 || sweeps > kMostSweeps) {
    reject("amg-sweeps is 1 to {}, not {}", kMostSweeps, sweeps);
  }
  if (options.expected_solves < 1)
    reject("expected-solves is 1 or more, not {}", options.expected_solves);
}

}  // namespace

// The costs are microseconds on an H100. Beside a resident iteration, a cycle is so dear that the
// guess must be a closer one.
bool amg_pays(const MatrixTraits& traits, std::int64_t expected_solves, bool resides) {
  const double millions = 1e-6 * static_cast<double>(traits.nonzeros);
  const double iteration = resides ? 6.5 + 2.5 * millions : 13 + 7.5 * millions;
  const double jacobi = jacobi_iterations(traits, resides) * iteration;
  const double amg = 12 * (50 + 25 * millions);
  const double set_up = 2000 + 450 * millions;
  return set_up < static_cast<double>(expected_solves) * (jacobi - amg);
}

std::vector<Recipe> plan(const SolverOptions& asked, const std::optional<MatrixTraits>& traits,
                         const Partition& partition, int workers, bool would_pay) {
  SolverOptions options{.method = asked.method, .precond = asked.precond};
  if (asked.preconditioner.apply) options.precond = Precond::user;
  const int longest = std::max(long_restart(partition, workers, asked.reproducible), asked.restart);
  std::vector<Recipe> recipes;
  for (Recipe recipe : candidates(traits, asked.restart, longest,
                                  would_pay && traits && amg_suits(asked, *traits))) {
    if (options.method) {
      recipe.method = *options.method;
      recipe.restart = recipe.method == Method::gmres ? asked.restart : 0;
    }
    if (options.precond) {
      recipe.precond = *options.precond;
      recipe.match = traits && traits->tiny_diagonals > 0 && !traits->may_be_definite();
    }
    // A matching makes M unsymmetric.
    recipe.match = recipe.match && recipe.precond == Precond::ilu &&
                   (recipe.method == Method::bicgstab || recipe.method == Method::gmres);
    if (asked.reproducible && recipe.precond == Precond::ilu) continue;
    if (suits(recipe, options, traits) && std::ranges::count(recipes, recipe) == 0) {
      recipes.push_back(recipe);
    }
  }
  return recipes;
}

void check_tolerances(const Tolerances& tolerances) {
  for (const auto& [name, value] :
       {std::pair("rtol", tolerances.rtol), {"atol", tolerances.atol}}) {
    if (!(value >= 0) || !std::isfinite(value))
      reject("{} is a number, 0 or more, not {}", name, value);
  }
  if (tolerances.max_iterations < 0) {
    reject("the iteration limit is 0 or more, not {}", tolerances.max_iterations);
  }
}

void check_options(const SolverOptions& options, bool has_matrix, GlobalIndex rows) {
  check_tolerances(options.tolerances);
  if (rows == 0) reject("the matrix has no rows");
  if (options.restart < 1 || options.restart > kLongestRestart) {
    reject("restart is 1 to {}, not {}", kLongestRestart, options.restart);
  }
  if (options.block_size < 1 || options.block_size > kLargestBlock) {
    reject("block-size is 1 to {}, not {}", kLargestBlock, options.block_size);
  }
  if (rows % options.block_size != 0) {
    reject("block-size {} does not divide the matrix's {} rows", options.block_size, rows);
  }
  if (options.null_space.count < 0)
    reject("a null space cannot have {} vectors", options.null_space.count);
  check_amg_options(options);
  if (!options.precond) return;
  const Precond precond = *options.precond;
  if ((precond == Precond::user) != static_cast<bool>(options.preconditioner.apply)) {
    reject("give a function as the preconditioner, or name one of Rondo's, but not both or half");
  }
  if (options.reproducible && precond == Precond::ilu) {
    reject("the preconditioner {} depends on the partition, so it cannot be reproducible",
           to_string(precond));
  }
  if (!has_matrix && precond != Precond::none && precond != Precond::user &&
      precond != Precond::chebyshev) {
    reject("the preconditioner {} needs a matrix, not an operator", to_string(precond));
  }
}

}  // namespace rondo::detail

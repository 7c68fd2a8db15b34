#include "solver/plan.hpp"

#include <algorithm>
#include <cmath>

#include "amg/nodes.hpp"
#include "precond/blocks/structure.hpp"
#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

/// The last resort: as long a cycle as 2 GiB a worker allow, up to 1,000.
int long_restart(const Partition& partition, int workers, bool reproducible) {
  GlobalIndex most = reproducible ? partition.rows() : 1;
  for (int worker = 0; worker < workers; ++worker) most = std::max(most, partition.count(worker));
  return static_cast<int>(std::min<GlobalIndex>((GlobalIndex{1} << 27) / most, 1000));
}

bool amg_suits(const MatrixTraits& traits, const Structure& structure) {
  return traits.diagonal_has_one_sign() &&
         (traits.nearly_symmetric ? structure.is_system || traits.is_diffusive()
                                  : traits.is_balanced());
}

Precond part_named(std::string_view name) { return precond_named(name).value(); }

/// The methods that suit a block preconditioner, if it is one. A saddle point's GMRES forgets too
/// much at a restart.
std::vector<Recipe> recipes_for(Precond blocks, const MatrixTraits& traits, int restart,
                                int longest) {
  constexpr int kSaddleRestart = 120;
  const Recipe sturdy{Method::gmres, blocks, std::clamp(kSaddleRestart, restart, longest)};
  if (blocks == part_named("schur")) return {sturdy};
  if (blocks == part_named("cpr")) return {{Method::bicgstab, blocks}, sturdy};
  if (blocks != part_named("ams")) return {};
  if (traits.may_be_definite()) return {{Method::cg, blocks}, sturdy};
  return {sturdy};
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
  const bool weak_diagonal = traits->has_weak_diagonal();
  if (traits->may_be_definite()) {
    // Chebyshev's polynomial stays positive below zero, where a shifted Laplacian's spectrum
    // starts.
    recipes = {{cg, jacobi}, {cg, ilu, 0, false}, {minres, chebyshev}, {minres, jacobi}};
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
  const bool positive_m = recipe.precond == Precond::none || recipe.precond == Precond::jacobi;
  if (recipe.method == Method::minres)
    return positive_m || (recipe.precond == Precond::chebyshev && definite);
  return !recipe.needs_symmetric() || positive_m || definite;
}

/// Whether a preconditioner of the solver's choice has what the user's method and options need.
bool will_do(const Recipe& recipe, const SolverOptions& options) {
  OptionTree tree{{"precond.type", to_string(recipe.precond)}};
  const Options part(tree, "precond");
  complete(part);
  const Properties is = properties_of(part);
  return (is.independent_of_partition || !options.reproducible) &&
         (is.symmetric || !recipe.needs_symmetric());
}

/// Flat options and the tree as one tree.
OptionTree whole_tree(const SolverOptions& options, std::optional<Method> method,
                      std::optional<Precond> precond) {
  OptionTree tree = options.tree;
  if (method) tree["method.type"] = to_string(*method);
  if (precond) tree["precond.type"] = to_string(*precond);
  const Options root(tree, "method");
  const std::vector<std::string> method_keys = root.keys();
  const bool has_method = complete(root);
  if (has_method && type_of(root).make_method == nullptr)
    reject("there is no key '{}': no method has it", root.path_of(method_keys.at(0)));
  root.take("max-iters");
  root.take("precond.type");
  if (!complete({tree, "precond"})) return tree;
  OptionTree given = options.tree;
  for (const auto& [path, type] : OptionTree(tree)) {
    if (type != "amg" || !path.ends_with(".type")) continue;
    const Options amg(tree, path.substr(0, path.rfind('.')));
    const std::vector<std::string> own = Options(given, amg.path()).keys();
    for (const auto& [flat, value] : options.values(OptionKey::Scope::solver)) {
      if (flat.starts_with("amg-") && std::ranges::count(own, flat.substr(4)) == 0)
        tree[amg.path_of(flat.substr(4))] = value;
    }
    complete(amg);
  }
  if (has_method) check_pairing(root, {tree, "precond"});
  return tree;
}

}  // namespace

Structure structure_of(const Problem& problem) {
  if (problem.traits == nullptr) return {};
  const Unknowns& unknowns = problem.unknowns;
  if (unknowns.gradient != nullptr && unknowns.dimensions > 1) return {part_named("ams")};
  switch (block_structure(problem)) {
    case BlockStructure::saddle_point:
      return {part_named("schur")};
    case BlockStructure::reservoir:
      return {part_named("cpr")};
    case BlockStructure::none:
      break;
  }
  return {.is_system = unknowns.mode_count > 0 || find_nodes(*problem.a.matrix(), unknowns)};
}

bool is_multilevel(Precond precond) {
  return precond == Precond::amg ||
         std::ranges::count(std::array{"ams", "cpr", "schur"}, precond, part_named) > 0;
}

// The costs are microseconds on an H100. Beside a resident iteration, a cycle is so dear that the
// guess must be a closer one. On a team, an iteration of Jacobi waits for the others 3 times and
// one of AMG about 9 times, and AMG's set-up some 100 times, at about ten times the cost.
bool amg_pays(const MatrixTraits& traits, std::int64_t expected_solves, bool resides,
              TeamCosts team) {
  const double millions = 1e-6 * static_cast<double>(traits.nonzeros) / team.gpus;
  const double iteration = resides ? 6.5 + 2.5 * millions : 13 + 7.5 * millions + 3 * team.wait;
  const double jacobi = jacobi_iterations(traits, resides) * iteration;
  const double amg = 12 * (50 + 25 * millions + 9 * team.wait);
  const double set_up = 2000 + 450 * millions + 1000 * team.wait;
  return set_up < static_cast<double>(expected_solves) * (jacobi - amg);
}

TeamCosts costs_of(Worker& worker, const TeamInfo& team) {
  return team.backend == Backend::host ? TeamCosts{} : TeamCosts{team.gpus, wait_of(worker)};
}

std::vector<Recipe> plan(const SolverOptions& options, const std::optional<MatrixTraits>& traits,
                         const Partition& partition, int workers, bool would_pay,
                         const Structure& structure) {
  OptionTree named = whole_tree(options, {}, options.precond);
  const Properties is = options.precond ? properties_of({named, "precond"}) : Properties{};
  const int longest =
      std::max(long_restart(partition, workers, options.reproducible), options.restart);
  const bool amg_first = (would_pay || options.method == Method::richardson) && traits &&
                         amg_suits(*traits, structure);
  const std::optional<Precond> blocks = options.precond ? options.precond : structure.blocks;
  std::vector<Recipe> wanted;
  if (blocks && traits) wanted = recipes_for(*blocks, *traits, options.restart, longest);
  for (const Recipe& recipe : candidates(traits, options.restart, longest, amg_first))
    wanted.push_back(recipe);
  std::vector<Recipe> recipes;
  for (Recipe recipe : wanted) {
    if (options.method) {
      recipe.method = *options.method;
      recipe.restart = recipe.method == Method::gmres ? options.restart : 0;
    } else if (!is.linear && recipe.method != Method::gmres) {
      recipe = {Method::gmres, recipe.precond, options.restart};
    }
    if (options.precond) recipe.precond = *options.precond;
    if (recipe.precond != Precond::ilu || options.precond) recipe.match.reset();
    // A matching makes M unsymmetric.
    if (recipe.match && recipe.needs_symmetric()) recipe.match = false;
    if (!options.precond && !will_do(recipe, options)) continue;
    if (!options.method && !is.symmetric && recipe.needs_symmetric()) continue;
    if (suits(recipe, options, traits) && std::ranges::count(recipes, recipe) == 0) {
      recipes.push_back(recipe);
    }
  }
  return recipes;
}

OptionTree tree_of(const Recipe& recipe, const SolverOptions& options) {
  OptionTree tree = whole_tree(options, recipe.method, recipe.precond);
  if (recipe.method == Method::gmres) tree["method.restart"] = std::to_string(recipe.restart);
  if (recipe.match) tree["precond.matching"] = *recipe.match ? "true" : "false";
  return tree;
}

SolverOptions with_checked_tree(const SolverOptions& options) {
  SolverOptions result = options;
  result.tree.clear();
  for (const auto& [path, value] : options.tree) result.set(path, value);
  OptionTree tree = whole_tree(result, result.method, result.precond);
  const bool has_function = static_cast<bool>(result.preconditioner.apply);
  if (has_function) tree.try_emplace("precond.type", "user");
  const auto is_user = [](const auto& entry) { return entry.second == "user"; };
  if (std::ranges::any_of(tree, is_user) != has_function) {
    reject("give a function as the preconditioner, or name one of Rondo's, but not both or half");
  }
  result.method = method_named(tree["method.type"]);
  result.precond = precond_named(tree["precond.type"]);
  return result;
}

SolverOptions checked(const SolverOptions& options) {
  check_tolerances(options.tolerances);
  SolverOptions scratch;
  for (const auto& [key, value] : options.values(OptionKey::Scope::solver)) {
    if (value != "user") scratch.set(key, value);
  }
  if (options.null_space.count < 0)
    reject("a null space cannot have {} vectors", options.null_space.count);
  if (const int modes = options.near_null_space.count; modes < 0 || modes > kLargestBlock)
    reject("a near null space has 0 to {} vectors, not {}", kLargestBlock, modes);
  return with_checked_tree(options);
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

}  // namespace rondo::detail

#include "solver/plan.hpp"

#include <algorithm>
#include <cmath>

#include "precond/blocks/structure.hpp"
#include "precond/direct/analysis.hpp"
#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

/// The last resort: as long a cycle as 2 GiB a worker allow, up to 1,000.
int long_restart(const Partition& partition, int workers, bool reproducible) {
  GlobalIndex most = reproducible ? partition.rows() : 1;
  for (int worker = 0; worker < workers; ++worker) most = std::max(most, partition.count(worker));
  return static_cast<int>(std::min<GlobalIndex>((GlobalIndex{1} << 27) / most, 1000));
}

/// The methods that suit a block preconditioner or `direct`, if it is one. A saddle point's GMRES
/// forgets too much at a restart. That of a factorisation has only its bad pivots to mend.
std::vector<Recipe> recipes_for(Precond part, const MatrixTraits& traits, int restart,
                                int longest) {
  constexpr int kSaddleRestart = 120;
  constexpr int kDirectRestart = 10;
  const Recipe sturdy{
      Method::gmres, part, std::clamp(kSaddleRestart, restart, longest), {}, Tier::blocks};
  if (part == part_named("direct"))
    return {{Method::gmres, part, kDirectRestart, {}, Tier::direct}};
  if (part == part_named("schur")) return {sturdy};
  if (part == part_named("cpr")) return {{Method::bicgstab, part, 0, {}, Tier::blocks}, sturdy};
  if (part != part_named("ams")) return {};
  if (traits.may_be_definite()) return {{Method::cg, part, 0, {}, Tier::blocks}, sturdy};
  return {sturdy};
}

/// Those that need no hints and no factorisation. For a symmetric matrix, the unsymmetric methods
/// are in the tier of CG and MINRES, and so wait until those have failed.
std::vector<Recipe> candidates(const std::optional<MatrixTraits>& traits, int restart,
                               int longest) {
  using enum Method;
  using enum Precond;
  if (!traits) return {{gmres, none, restart}, {gmres, none, longest}};
  const bool weak_diagonal = traits->has_weak_diagonal();
  const Tier tier = traits->symmetric ? Tier::diagonal : Tier::incomplete;
  std::vector<Recipe> recipes;
  if (traits->may_be_definite()) {
    // Chebyshev's polynomial stays positive below zero, where a shifted Laplacian's spectrum
    // starts.
    recipes = {
        {cg, jacobi}, {cg, ilu, 0, false, Tier::incomplete}, {minres, chebyshev}, {minres, jacobi}};
  } else if (traits->symmetric) {
    recipes = {{minres, weak_diagonal ? none : jacobi}};
  } else if (!weak_diagonal) {
    recipes = {{bicgstab, jacobi}, {bicgstab, part_named("dilu"), 0, {}, tier}};
  }
  if (traits->diagonal_has_one_sign() && !weak_diagonal)
    recipes.push_back({traits->symmetric ? cg : bicgstab, amg, 0, {}, Tier::multigrid});
  recipes.insert(recipes.end(), {{bicgstab, ilu, 0, weak_diagonal, tier},
                                 {bicgstab, ilu, 0, !weak_diagonal, tier},
                                 {gmres, ilu, longest, false, tier},
                                 {gmres, ilu, longest, true, tier},
                                 {traits->symmetric ? minres : bicgstab, none, 0, {}, tier},
                                 {gmres, none, longest, {}, tier}});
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
  OptionTree flats = options.values(OptionKey::Scope::solver);
  // A cycle in single precision is linear only to 1e-7, which misleads GMRES below that.
  if (options.only_preconditions && !options.amg.precision) flats["amg-precision"] = "double";
  for (const auto& [path, type] : OptionTree(tree)) {
    if (type != "amg" || !path.ends_with(".type")) continue;
    const Options amg(tree, path.substr(0, path.rfind('.')));
    const std::vector<std::string> own = Options(given, amg.path()).keys();
    for (const auto& [flat, value] : flats) {
      if (flat.starts_with("amg-") && std::ranges::count(own, flat.substr(4)) == 0)
        tree[amg.path_of(flat.substr(4))] = value;
    }
    complete(amg);
  }
  if (has_method) check_pairing(root, {tree, "precond"});
  return tree;
}

}  // namespace

std::optional<Precond> blocks_for(const Problem& problem) {
  if (problem.traits == nullptr) return {};
  const Unknowns& unknowns = problem.unknowns;
  if (unknowns.gradient != nullptr && unknowns.dimensions > 1) return part_named("ams");
  switch (block_structure(problem)) {
    case BlockStructure::saddle_point:
      return part_named("schur");
    case BlockStructure::reservoir:
      return part_named("cpr");
    case BlockStructure::none:
      break;
  }
  return {};
}

bool is_multilevel(Precond precond) {
  return precond == Precond::amg ||
         std::ranges::count(std::array{"ams", "cpr", "schur"}, precond, part_named) > 0;
}

std::vector<Recipe> plan(const SolverOptions& options, const std::optional<MatrixTraits>& traits,
                         const Partition& partition, int workers, std::optional<Precond> blocks) {
  OptionTree named = whole_tree(options, {}, options.precond);
  const Properties is = options.precond ? properties_of({named, "precond"}) : Properties{};
  const int longest =
      std::max(long_restart(partition, workers, options.reproducible), options.restart);
  std::vector<Recipe> wanted;
  const auto want = [&](const std::vector<Recipe>& more) {
    wanted.insert(wanted.end(), more.begin(), more.end());
  };
  const Precond direct = part_named("direct");
  if (options.precond) blocks = options.precond;
  if (blocks && traits) want(recipes_for(*blocks, *traits, options.restart, longest));
  if (blocks != direct || wanted.empty()) want(candidates(traits, options.restart, longest));
  if (!options.precond && traits && has_direct())
    want(recipes_for(direct, *traits, options.restart, longest));
  std::vector<Recipe> recipes;
  for (Recipe recipe : wanted) {
    if (options.method) {
      recipe.method = *options.method;
      recipe.restart = recipe.method == Method::gmres ? options.restart : 0;
    } else if (!is.linear && recipe.method != Method::gmres) {
      recipe = {Method::gmres, recipe.precond, options.restart};
    }
    if (options.precond) recipe.precond = *options.precond, recipe.tier = {};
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

SolverOptions with_short_paths(const SolverOptions& options) {
  SolverOptions result = options;
  result.tree.clear();
  for (const auto& [path, value] : options.tree) result.set(path, value);
  return result;
}

SolverOptions with_checked_tree(const SolverOptions& options) {
  SolverOptions result = with_short_paths(options);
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

void check_flat_options(const SolverOptions& options) {
  check_tolerances(options.tolerances);
  SolverOptions scratch;
  for (const auto& [key, value] : options.values(OptionKey::Scope::solver)) {
    if (value != "user") scratch.set(key, value);
  }
}

SolverOptions checked(const SolverOptions& options) {
  check_flat_options(options);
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

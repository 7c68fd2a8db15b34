#include "solver/option_changes.hpp"

#include <algorithm>
#include <array>

#include "runtime/fail.hpp"
#include "solver/plan.hpp"

namespace rondo::detail {
namespace {

/// Beside the team's. They decide how rows are dealt, how hints are read, and how sums are taken.
constexpr std::array kFixedKeys{"block-size", "pressure-field", "reproducible"};

using Addresses = std::vector<const void*>;

Addresses addresses_of(const std::vector<const double*>& vectors) {
  return {vectors.begin(), vectors.end()};
}

Addresses addresses_of(const Hints& hints) {
  Addresses all = addresses_of(hints.schur_diagonal);
  for (const Fields& fields : hints.fields) all.push_back(fields.values);
  for (const Points& points : hints.points) all.push_back(points.coordinates);
  for (const Rows& rows : hints.gradient) all.push_back(rows.values);
  for (const Rows& rows : hints.schur) all.push_back(rows.values);
  return all;
}

void check_arrays_stay(const SolverOptions& before, const SolverOptions& after) {
  const auto differ = [](const auto& one, const auto& other) {
    return one.count != other.count || (one.count > 0 && one.vectors != other.vectors);
  };
  if (before.null_space.constant != after.null_space.constant ||
      differ(before.null_space, after.null_space)) {
    refuse_change("the null space");
  }
  if (differ(before.near_null_space, after.near_null_space)) refuse_change("the near null space");
  if (addresses_of(before.hints) != addresses_of(after.hints)) refuse_change("the hints");
  if (before.streams != after.streams) refuse_change("the streams");
  if (before.preconditioner.apply.target_type() != after.preconditioner.apply.target_type() ||
      before.preconditioner.capturable != after.preconditioner.capturable) {
    refuse_change("a function as the preconditioner");
  }
}

/// The key of that name in the part at `parent`; or in each part, if that has none or is not named.
std::vector<const Key*> keys_at(const OptionTree& values, const std::string& parent,
                                const std::string& name) {
  const auto named = values.find(parent);
  std::vector<const Key*> keys;
  for (const auto& [type, part] : part_types()) {
    const auto key = std::ranges::find(part.keys, name, &Key::name);
    if (key == part.keys.end()) continue;
    if (named != values.end() && named->second == type) return {&*key};
    keys.push_back(&*key);
  }
  return keys;
}

void check_tree_value(const OptionTree& values, const std::string& path, const std::string& value) {
  if (value == "auto") return;
  const std::size_t dot = path.rfind('.');
  std::string reason;
  for (const Key* key : keys_at(values, path.substr(0, dot), path.substr(dot + 1))) {
    try {
      OptionTree part{{path + ".type", value}};
      key->canonical ? void(key->canonical(value)) : void(type_of({part, path}));
      return;
    } catch (const Error& error) {
      reason = key->canonical ? fmt::format("{}: {}", path, error.what()) : error.what();
    }
  }
  reject("{}", reason);
}

}  // namespace

bool has_arrays(const SolverOptions& options) {
  return options.null_space.count > 0 || options.near_null_space.count > 0 ||
         !addresses_of(options.hints).empty();
}

std::optional<std::string> changed_fixed_key(const SolverOptions& one, const SolverOptions& other) {
  for (const OptionKey& key : option_keys()) {
    const bool is_fixed =
        key.scope == OptionKey::Scope::team || std::ranges::count(kFixedKeys, key.name) > 0;
    if (is_fixed && key.get(one) != key.get(other)) return key.name;
  }
  return {};
}

void refuse_change(const std::string& name) {
  reject("{} cannot change between solves: set it before the first matrix, or make a new solver",
         name);
}

void check_change(const SolverOptions& before, const SolverOptions& after) {
  if (const auto key = changed_fixed_key(before, after)) refuse_change(*key);
  if (before.only_preconditions != after.only_preconditions) refuse_change("only_preconditions");
  check_arrays_stay(before, after);
  check_flat_options(after);
  const OptionTree values = after.values(OptionKey::Scope::solver);
  for (const auto& [path, value] : after.tree) {
    const auto old = before.tree.find(path);
    if (old == before.tree.end() || old->second != value) check_tree_value(values, path, value);
  }
}

SolverOptions with_keys_of(SolverOptions keys, const SolverOptions& held) {
  keys.preconditioner = held.preconditioner;
  keys.block_size = held.block_size;
  keys.null_space = held.null_space;
  keys.near_null_space = held.near_null_space;
  keys.hints = held.hints;
  keys.reproducible = held.reproducible;
  keys.streams = held.streams;
  keys.team = held.team;
  return keys;
}

}  // namespace rondo::detail

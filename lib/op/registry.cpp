#include "op/registry.hpp"

#include <algorithm>

#include "config/text.hpp"
#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

constexpr std::ptrdiff_t kDeepestPath = 12;
/// Inner iterations are all recorded, so a graph grows with their product.
constexpr int kMostInnerSteps = 1000;

std::map<std::string, PartType>& registry() {
  static std::map<std::string, PartType> types;
  return types;
}

bool has_key(const PartType& type, const std::string& key) {
  return std::ranges::count(type.keys, key, &Key::name) > 0;
}

/// Of one part, or with null of all.
[[noreturn]] void refuse_key(const std::string& parent, const std::string& key,
                             const PartType* of) {
  std::vector<std::string> known{"type"};
  for (const auto& [name, type] : registry()) {
    if (of != nullptr && of != &type) continue;
    for (const Key& one : type.keys) known.push_back(one.name);
  }
  const std::string nearest = suggest(key, known, parent + ".");
  reject("there is no key '{}.{}'{}{}", parent, key, of != nullptr ? " for " + of->name : "",
         nearest.empty() && of != nullptr ? ", which has " + listed(known) : nearest);
}

std::string only_part_with(const Options& part, const std::vector<std::string>& keys) {
  std::vector<std::string> names;
  for (const auto& [name, type] : registry()) {
    const auto has = [&type = type](const std::string& key) { return has_key(type, key); };
    if (std::ranges::all_of(keys, has)) names.push_back(name);
  }
  if (names.size() != 1)
    reject("{} is given, so {} must be too", part.path_of(keys[0]), part.path_of("type"));
  return names[0];
}

void complete_value(const Options& part, const Key& key) {
  if (const auto below = part.part(key.name); !below.keys().empty() || below.text("type"))
    reject("{} takes one value, not a table", below.path());
  const std::string text = part.take(key.name).value_or("auto");
  if (text == "auto" && key.fallback == "auto") return;
  try {
    part.or_choose(key.name, key.canonical(text == "auto" ? key.fallback : text));
  } catch (const Error& error) {
    reject("{}: {}", part.path_of(key.name), error.what());
  }
}

/// Calls `visit` for each part that is directly within this one.
void for_each_within(const Options& part, const std::function<void(const Options&)>& visit) {
  for (const Key& key : type_of(part).keys) {
    if (!key.canonical && part.part(key.name).text("type")) visit(part.part(key.name));
  }
}

int inner_steps(const Options& part) {
  int most = 1;
  for_each_within(part, [&](const Options& within) { most = std::max(most, inner_steps(within)); });
  return most * part.count("max-iters").value_or(1);
}

/// The first part of the tree that lacks a property, with its path; empty if none does.
std::string first_without(const Options& part, bool Properties::*property) {
  const PartType& type = type_of(part);
  std::string found = type.is.*property ? "" : fmt::format("{} at {}", type.name, part.path());
  for_each_within(part, [&](const Options& within) {
    if (found.empty()) found = first_without(within, property);
  });
  return found;
}

}  // namespace

Registration::Registration(const PartType& type) { registry()[type.name] = type; }

const std::map<std::string, PartType>& part_types() { return registry(); }

const PartType& type_of(const Options& part) {
  const std::string name = part.text("type").value_or("");
  if (const auto found = registry().find(name); found != registry().end()) return found->second;
  std::vector<std::string> names;
  for (const auto& entry : registry()) names.push_back(entry.first);
  reject("{}: '{}' is none of {}{}", part.path(), name, listed(names), suggest(name, names));
}

void check_path(const std::string& path) {
  if (std::ranges::count(path, '.') > kDeepestPath)
    reject("a path has at most {} dots", kDeepestPath);
  for (std::size_t dot = path.find('.'); dot != std::string::npos;) {
    const std::size_t next = path.find('.', dot + 1);
    const std::string key = path.substr(dot + 1, next - dot - 1);
    if (key == "type") reject("{} takes one value, not a table", path.substr(0, next));
    const auto has = [&](const auto& entry) { return has_key(entry.second, key); };
    if (std::ranges::none_of(registry(), has)) refuse_key(path.substr(0, dot), key, nullptr);
    dot = next;
  }
}

bool complete(const Options& part) {
  const std::vector<std::string> given = part.keys();
  if (const auto name = part.take(); name && name != "auto") part.or_choose("type", *name);
  if (!part.text("type")) {
    if (given.empty()) return false;
    part.or_choose("type", only_part_with(part, given));
  }
  const PartType& type = type_of(part);
  for (const std::string& key : given) {
    if (!has_key(type, key)) refuse_key(part.path(), key, &type);
  }
  for (const Key& key : type.keys) {
    const Options within = part.part(key.name);
    if (key.canonical) {
      complete_value(part, key);
    } else if (!complete(within) && key.fallback != "auto") {
      within.or_choose("type", key.fallback);
      complete(within);
    }
  }
  if (type.make_method != nullptr) check_pairing(part, part.part("precond"));
  if (inner_steps(part) > kMostInnerSteps) {
    reject("{}: nested methods may take {} steps in all, not {}; lower their max-iters",
           part.path(), kMostInnerSteps, inner_steps(part));
  }
  return true;
}

void check_pairing(const Options& method, const Options& precond) {
  const PartType& type = type_of(method);
  for (const auto& [property, word] :
       {std::pair(&Properties::linear, "linear"), {&Properties::symmetric, "symmetric"}}) {
    const std::string culprit = first_without(precond, property);
    if (!type.needs_symmetric || culprit.empty()) continue;
    reject("{} at {} needs a {} preconditioner, and {} is not {}; use gmres or bicgstab above it",
           type.name, method.path(), word, culprit, word);
  }
}

Properties properties_of(const Options& part) {
  return {first_without(part, &Properties::linear).empty(),
          first_without(part, &Properties::symmetric).empty(),
          first_without(part, &Properties::independent_of_partition).empty(),
          first_without(part, &Properties::capturable).empty(),
          first_without(part, &Properties::shares_transpose).empty(),
          first_without(part, &Properties::ignores_symmetric).empty(),
          first_without(part, &Properties::ignores_definite).empty(),
          first_without(part, &Properties::only_multiplies).empty()};
}

std::unique_ptr<Operator> make_part(Problem problem, const Options& part) {
  const PartType& type = type_of(part);
  if (type.needs_matrix && problem.a.matrix() == nullptr)
    reject("{}: {} needs a matrix, not an operator", part.path(), type.name);
  if (problem.sums.reproducible() && !type.is.independent_of_partition)
    reject("{}: {} depends on the partition, so it cannot be reproducible", part.path(), type.name);
  if (Matrix* const a = problem.a.matrix(); a != nullptr && !type.is.only_multiplies) a->keep_csr();
  Operator* const original = std::exchange(problem.original, nullptr);
  if (original != nullptr && type.is.shares_transpose) return original->transposed(problem, part);
  return type.make(problem, part);
}

std::unique_ptr<Operator> make_preconditioner(Problem problem, const Options& method,
                                              const Options& precond) {
  problem.needs_symmetric |= type_of(method).needs_symmetric;
  problem.needs_definite |= type_of(method).needs_definite;
  return make_part(std::move(problem), precond);
}

}  // namespace rondo::detail

namespace rondo {

std::string describe_parts() {
  std::string table = "| Part | Key | Default | Values | Meaning |\n|---|---|---|---|---|\n";
  for (const auto& [name, type] : detail::part_types()) {
    table += fmt::format("| `{}` | | | | {} |\n", name, type.help);
    for (const detail::Key& key : type.keys) {
      table += fmt::format("| | `{}` | `{}` | {} | {} |\n", key.name, key.fallback, key.values,
                           key.help);
    }
  }
  return table;
}

}  // namespace rondo

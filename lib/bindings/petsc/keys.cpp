#include "bindings/petsc/keys.hpp"

#include <algorithm>
#include <set>
#include <sstream>

namespace rondo::petsc {
namespace {

constexpr std::string_view kStart = "rondo_";

std::string prefix_of(PetscObject owner) {
  const char* prefix = nullptr;
  ok(PetscObjectGetOptionsPrefix(owner, &prefix));
  return prefix != nullptr ? prefix : "";
}

/// Whatever follows rondo_ in a word of the database. Which of them are an object's is left to
/// PETSc, for which -fieldsplit_KEY also means -fieldsplit_0_KEY.
std::set<std::string> names_in(PetscOptions database) {
  char* all = nullptr;
  ok(PetscOptionsGetAll(database, &all));
  ok(PetscStrtolower(all));
  std::istringstream words(all);
  ok(PetscFree(all));
  std::set<std::string> names;
  for (std::string word; words >> word;) {
    const std::size_t start = word.rfind(kStart);
    if (word[0] == '-' && start != std::string::npos)
      names.insert(word.substr(start + kStart.size()));
  }
  return names;
}

bool is_path(const std::string& path) try {
  SolverOptions().set(path, "auto");
  return true;
} catch (const Error&) {
  return false;
}

/// An underscore is the dot of a path where that gives a key, and else a hyphen:
/// precond_coarse_rows is precond.coarse-rows.
std::string key_named(std::string name) {
  std::ranges::replace(name, '_', '-');
  if (!name.starts_with("precond") && !name.starts_with("method")) return name;
  const std::function<std::optional<std::string>(std::string, std::size_t)> split =
      [&](std::string path, std::size_t from) -> std::optional<std::string> {
    const std::size_t hyphen = path.find('-', from);
    if (hyphen == std::string::npos) return is_path(path) ? std::optional(path) : std::nullopt;
    if (is_path(path.substr(0, hyphen))) {
      if (auto found = split(std::string(path).replace(hyphen, 1, "."), hyphen + 1)) return found;
    }
    return split(path, hyphen + 1);
  };
  if (const std::optional<std::string> path = split(name, 0)) return *path;
  if (const std::size_t first = name.find_first_of(".-"); first != std::string::npos)
    name[first] = '.';
  return name;
}

bool is_flag(const std::string& key) {
  const auto flat = std::ranges::find(option_keys(), key, &OptionKey::name);
  return flat != option_keys().end() && flat->value_name.empty();
}

}  // namespace

OptionTree read_keys(PetscObject owner) {
  PetscOptions database = nullptr;
  ok(PetscObjectGetOptions(owner, &database));
  const std::string prefix = prefix_of(owner);
  OptionTree keys;
  for (const std::string& name : names_in(database)) {
    const std::string option = std::string("-").append(kStart).append(name);
    const char* value = nullptr;
    PetscBool is_set = PETSC_FALSE;
    ok(PetscOptionsFindPair(database, prefix.empty() ? nullptr : prefix.c_str(), option.c_str(),
                            &value, &is_set));
    if (!is_set) continue;
    const std::string key = key_named(name);
    keys[key] = value != nullptr ? value : "true";
    if (is_flag(key)) {
      ok(PetscOptionsStringToBool(value, &is_set));
      keys[key] = is_set ? "true" : "false";
    }
    try {
      if (key == "transpose") throw Error(ErrorKind::invalid_input, "call KSPSolveTranspose");
      with_keys({}, {*keys.find(key)});
    } catch (const Error& error) {
      throw Error(error.kind(), std::string(option).insert(1, prefix) + ": " + error.what());
    }
  }
  return keys;
}

SolverOptions with_keys(SolverOptions options, const OptionTree& keys) {
  for (const auto& [key, value] : keys) {
    if (key != "nullspace") {
      options.set(key, value);
    } else if (value == "constant" || value == "none") {
      options.null_space.constant = value == "constant";
    } else {
      throw Error(ErrorKind::invalid_input, "nullspace is none or constant, not '" + value + "'");
    }
  }
  return options;
}

void list_keys(PetscObject owner) {
  PetscOptions database = nullptr;
  PetscBool wants_help = PETSC_FALSE;
  ok(PetscObjectGetOptions(owner, &database));
  ok(PetscOptionsHasHelp(database, &wants_help));
  if (!wants_help) return;
  const std::string start = "-" + prefix_of(owner).append(kStart);
  std::string text = "  Rondo's options\n";
  for (const OptionKey& key : option_keys()) {
    std::string name = key.name;
    std::ranges::replace(name, '-', '_');
    if (name == "transpose") continue;
    // Defaults in brackets are the program's.
    text.append("  ").append(start).append(name).append(" <").append(key.get({})).append(">: ");
    text.append(key.help.substr(0, key.help.rfind('['))).append("\n");
  }
  text += "  " + start + "precond_KEY_KEY...: a path of the solver tree\n";
  ok((*PetscHelpPrintf)(PetscObjectComm(owner), "%s", text.c_str()));
}

}  // namespace rondo::petsc

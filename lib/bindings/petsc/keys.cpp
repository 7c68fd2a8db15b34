#include "bindings/petsc/keys.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <sstream>

namespace rondo::petsc {
namespace {

/// With its dash, and in lower case: PETSc's names have none.
std::string start_of_names(PetscObject owner) {
  const char* prefix = nullptr;
  ok(PetscObjectGetOptionsPrefix(owner, &prefix));
  std::string start = std::string("-") + (prefix != nullptr ? prefix : "") + "rondo_";
  ok(PetscStrtolower(start.data()));
  return start;
}

/// The names among these words of the whole database.
std::vector<std::string> names_from(PetscOptions database, const std::string& start) {
  char* all = nullptr;
  ok(PetscOptionsGetAll(database, &all));
  ok(PetscStrtolower(all));
  std::istringstream words(all);
  ok(PetscFree(all));
  std::vector<std::string> names;
  for (std::string word; words >> word;) {
    if (word.starts_with(start)) names.push_back(word);
  }
  return names;
}

bool is_path(const std::string& path) try {
  SolverOptions().set(path, "auto");
  return true;
} catch (const Error&) {
  return false;
}

/// An underscore is the dot of a path where that gives a key, as in precond_coarse_rows it does
/// once. Else it is a hyphen.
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
  const std::string start = start_of_names(owner);
  OptionTree keys;
  for (const std::string& name : names_from(database, start)) {
    const std::string key = key_named(name.substr(start.size()));
    const char* value = nullptr;
    PetscBool is_set = PETSC_FALSE;
    ok(PetscOptionsFindPair(database, nullptr, name.c_str(), &value, &is_set));
    if (!is_set) continue;
    keys[key] = value != nullptr ? value : "true";
    if (is_flag(key)) {
      ok(PetscOptionsStringToBool(value, &is_set));
      keys[key] = is_set ? "true" : "false";
    }
    try {
      if (key == "transpose") throw Error(ErrorKind::invalid_input, "call KSPSolveTranspose");
      with_keys({}, {*keys.find(key)});
    } catch (const Error& error) {
      throw Error(error.kind(), name + ": " + error.what());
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
  const std::string start = start_of_names(owner);
  std::string text = "  Rondo's options\n";
  for (const OptionKey& key : option_keys()) {
    std::string name = key.name;
    std::ranges::replace(name, '-', '_');
    if (name == "transpose") continue;
    // Defaults in brackets are the program's.
    text += "  " + start + name + " <" + key.get({}) + ">: ";
    text += key.help.substr(0, key.help.rfind('[')) + "\n";
  }
  text += "  " + start + "precond_KEY_KEY...: a path of the solver tree\n";
  ok((*PetscHelpPrintf)(PetscObjectComm(owner), "%s", text.c_str()));
}

}  // namespace rondo::petsc

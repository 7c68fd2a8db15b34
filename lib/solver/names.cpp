#include <algorithm>
#include <array>

#include "op/registry.hpp"
#include "rondo/solver/report.hpp"

namespace rondo {
namespace {

template <class Enum, class... Names>
const char* name_of(Enum value, Names... names) {
  return std::array{names...}.at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> place_of(const auto& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found != names.end() ? std::optional(static_cast<Enum>(found - names.begin()))
                              : std::nullopt;
}

constexpr std::array kMethods{"cg", "pipecg", "bicgstab", "gmres", "minres", "richardson"};

/// Those that the enumeration names, and then the rest of the registry.
const std::vector<const char*>& part_names() {
  static const std::vector<const char*> names = [] {
    std::vector<const char*> all{"none", "jacobi", "block-jacobi", "chebyshev",
                                 "ilu",  "amg",    "user"};
    for (const auto& [name, type] : detail::part_types()) {
      if (!place_of<Precond>(all, name)) all.push_back(name.c_str());
    }
    return all;
  }();
  return names;
}

}  // namespace

const char* to_string(Method method) { return kMethods.at(static_cast<std::size_t>(method)); }

const char* to_string(Precond precond) {
  return part_names().at(static_cast<std::size_t>(precond));
}

std::optional<Method> method_named(std::string_view name) {
  return place_of<Method>(kMethods, name);
}

std::optional<Precond> precond_named(std::string_view name) {
  return place_of<Precond>(part_names(), name);
}

const char* to_string(Refresh refresh) { return name_of(refresh, "keep", "values", "full"); }

const char* to_string(AmgSmoother smoother) { return name_of(smoother, "chebyshev", "l1-jacobi"); }

const char* to_string(AmgPrecision precision) { return name_of(precision, "single", "double"); }

const char* to_string(Status status) {
  return name_of(status, "converged", "max_iterations", "stagnated", "breakdown", "indefinite",
                 "not_finite", "stopped", "rounding_limit", "singular", "too_slow");
}

const char* to_string(Reused reused) { return name_of(reused, "nothing", "pattern", "everything"); }

}  // namespace rondo

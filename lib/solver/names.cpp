#include <array>

#include "rondo/solver/report.hpp"

namespace rondo {
namespace {

template <class Enum, class... Names>
const char* name_of(Enum value, Names... names) {
  return std::array{names...}.at(static_cast<std::size_t>(value));
}

}  // namespace

const char* to_string(Method method) {
  return name_of(method, "cg", "pipecg", "bicgstab", "gmres", "minres");
}

const char* to_string(Precond precond) {
  return name_of(precond, "none", "jacobi", "block-jacobi", "chebyshev", "ilu", "amg", "user");
}

const char* to_string(Refresh refresh) { return name_of(refresh, "keep", "values", "full"); }

const char* to_string(AmgSmoother smoother) { return name_of(smoother, "chebyshev", "l1-jacobi"); }

const char* to_string(AmgPrecision precision) { return name_of(precision, "single", "double"); }

const char* to_string(Status status) {
  return name_of(status, "converged", "max_iterations", "stagnated", "breakdown", "indefinite",
                 "not_finite", "stopped", "rounding_limit");
}

const char* to_string(Reused reused) { return name_of(reused, "nothing", "pattern", "everything"); }

}  // namespace rondo

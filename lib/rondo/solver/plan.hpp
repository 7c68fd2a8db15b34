#pragma once

#include <optional>
#include <vector>

#include "rondo/solver/options.hpp"
#include "rondo/sparse/survey.hpp"

namespace rondo::detail {

struct Recipe {
  Method method;
  Precond precond;
  int restart = 0;     ///< For GMRES.
  bool match = false;  ///< For ILU.

  [[nodiscard]] bool needs_definite() const {
    return method == Method::cg || method == Method::pipecg;
  }
  bool operator==(const Recipe&) const = default;
};

/// What to try, cheapest first. It depends on nothing but the options and the survey, which an
/// operator lacks; so it is the same on every worker. `resides` if CG with Jacobi would.
std::vector<Recipe> plan(const SolverOptions& asked, const std::optional<Survey>& survey,
                         const Partition& partition, int workers, bool resides);

void check_options(const SolverOptions& options, bool has_matrix, GlobalIndex rows);
void check_tolerances(const Tolerances& tolerances);

}  // namespace rondo::detail

#pragma once

#include <optional>
#include <vector>

#include "rondo/solver/options.hpp"
#include "sparse/traits.hpp"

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

/// Whether AMG's set-up and the expected solves should take less time than Jacobi's solves, if it
/// suits the matrix. `resides` if CG with Jacobi would.
bool amg_pays(const MatrixTraits& traits, std::int64_t expected_solves, bool resides);

/// What to try, cheapest first. It depends on nothing but the options, the traits, which an
/// operator lacks, and whether AMG `would_pay`; so it is the same on every worker.
std::vector<Recipe> plan(const SolverOptions& asked, const std::optional<MatrixTraits>& traits,
                         const Partition& partition, int workers, bool would_pay);

void check_options(const SolverOptions& options, bool has_matrix, GlobalIndex rows);
void check_tolerances(const Tolerances& tolerances);

}  // namespace rondo::detail

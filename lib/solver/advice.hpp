#pragma once

#include <optional>
#include <string>

#include "krylov/request.hpp"
#include "rondo/runtime/error.hpp"
#include "rondo/solver/report.hpp"
#include "solver/plan.hpp"

namespace rondo::detail {

/// Whether what is left of the residual lies in the null space, where no x can reach it.
inline bool is_inconsistent(const Outcome& outcome) {
  return outcome.unreachable_residual > 0.5 * outcome.relative_residual;
}

std::string skipped(const Recipe& recipe, const Error& error);

/// Adds to the report's warnings what the user should know, and do.
void advise(Report& report, const Outcome& outcome, const std::optional<MatrixTraits>& traits,
            bool has_null_space);
/// The same, after multigrid has run.
void advise_on_modes(Report& report, const MatrixTraits& traits, const Unknowns& unknowns);

}  // namespace rondo::detail

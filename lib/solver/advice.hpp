#pragma once

#include <string>

#include "rondo/runtime/error.hpp"
#include "rondo/solver/report.hpp"
#include "solver/linear_system.hpp"
#include "solver/plan.hpp"

namespace rondo::detail {

/// Whether what is left of the residual lies in the null space, where no x can reach it.
inline bool is_inconsistent(const Outcome& outcome) {
  return outcome.unreachable_residual > 0.5 * outcome.relative_residual;
}

std::string skipped(const Recipe& recipe, const Error& error);

/// What a solve has found out.
struct Findings {
  const Outcome& outcome;  ///< Of its last attempt.
  const SolverOptions& options;
  const LinearSystem& system;
  const DirectAnalysis* analysis;  ///< If `auto` has made one.
  GlobalIndex null_pivots;
  bool is_at_rounding;
};

/// Adds to the report's warnings what the user should know. If the solve has failed, the last of
/// them is a sentence that says what to do.
void advise(Report& report, const Findings& found);

}  // namespace rondo::detail

#include "solver/advice.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {
namespace {

std::string name_of(Method method, Precond precond) {
  return fmt::format("{} with {}", to_string(method),
                     precond == Precond::none ? "no preconditioner" : to_string(precond));
}

std::string why_it_failed(const Report& report, const Outcome& outcome,
                          const std::optional<MatrixTraits>& traits, bool has_null_space) {
  const bool symmetric_method = Recipe{report.method}.needs_symmetric();
  if (outcome.uncertainty > 0) {
    return fmt::format(
        "Rounding in the heavy rows leaves x uncertain by about {:.0e} of its norm, whatever the "
        "method. Lower the weight of ties or penalties between unknowns, or eliminate them.",
        outcome.uncertainty);
  }
  if (!has_null_space && is_inconsistent(outcome) && report.relative_residual > 1e-13) {
    return "The matrix is singular, with constants as its null space, and the right-hand side has "
           "a "
           "part in it that no x can match. Use --nullspace constant to project it out.";
  }
  const double residual = std::max(report.relative_residual, report.scaled_residual);
  if (report.status == Status::stagnated && residual < 1e-11) {
    return fmt::format(
        "The residual stopped at {:.1e}, about what double precision allows here. Loosen "
        "--rtol.",
        residual);
  }
  if (symmetric_method && traits && !traits->symmetric) {
    return fmt::format(
        "The matrix is not symmetric, as {} needs. Use --method auto, bicgstab or gmres.",
        to_string(report.method));
  }
  if (!has_null_space && traits && traits->rows_sum_to_zero) {
    return "The matrix is singular: its rows sum to zero. The right-hand side may be inconsistent; "
           "see "
           "--nullspace.";
  }
  if (has_null_space && report.status != Status::max_iterations) {
    return traits && !traits->symmetric
               ? "The right-hand side may be inconsistent: the null space of an unsymmetric matrix "
                 "cannot be projected out of it. Scale the rows to make the matrix symmetric (by "
                 "cell volumes, say), or give a consistent right-hand side."
               : "The method made no more progress. The null space may lack a vector: a mesh in "
                 "several pieces has one for each.";
  }
  switch (report.status) {
    case Status::max_iterations:
      return "The iteration limit was reached. Raise --max-iters, or use a stronger --precond.";
    case Status::indefinite:
      return fmt::format(
          "The matrix or the preconditioner is not definite, as {} needs. Use --method "
          "auto or gmres; if the matrix is singular, give its --nullspace.",
          to_string(report.method));
    case Status::not_finite:
      return "A number overflowed or became NaN. Check the scale of the matrix and of the guess.";
    default:
      return "The method made no more progress. Try another --method or --precond; if the matrix "
             "is "
             "singular, give its --nullspace.";
  }
}

}  // namespace

std::string skipped(const Recipe& recipe, const Error& error) {
  return fmt::format("The solver could not try {}: {}.", name_of(recipe.method, recipe.precond),
                     error.what());
}

void advise(Report& report, const Outcome& outcome, const std::optional<MatrixTraits>& traits,
            bool has_null_space) {
  auto& warnings = report.warnings;
  for (std::size_t k = 1; k < report.attempts.size(); ++k) {
    const Attempt& failed = report.attempts[k - 1];
    const Attempt& next = report.attempts[k];
    warnings.push_back(
        fmt::format("After {} iterations {} ended as {}, so the solver went on by {}.",
                    failed.iterations, name_of(failed.method, failed.preconditioner),
                    to_string(failed.status), name_of(next.method, next.preconditioner)));
  }
  if (report.null_space_share > 0.01) {
    warnings.push_back(fmt::format(
        "{:.3g}% of the right-hand side's norm lay in the null space, and was removed. Check the "
        "sources and the boundary conditions.",
        100 * report.null_space_share));
  }
  if (!report.converged())
    warnings.push_back(why_it_failed(report, outcome, traits, has_null_space));
}

// A structure's rows sum to zero, as it can move, but they are not a Laplacian's.
void advise_on_modes(Report& report, const MatrixTraits& traits, const Unknowns& unknowns) {
  constexpr std::int64_t kFewIterations = 30;
  if (!traits.nearly_symmetric || !traits.is_balanced() || traits.is_diffusive()) return;
  if (unknowns.mode_count > 0 || unknowns.dimensions > 0 || report.iterations <= kFewIterations)
    return;
  report.warnings.push_back(fmt::format(
      "If this is a structure, its rigid-body modes would save multigrid about two thirds of its "
      "iterations, or more. Give {}--coordinates or --near-nullspace.",
      unknowns.block_size == 1 && unknowns.field_count == 0 ? "--block-size, and " : ""));
}

}  // namespace rondo::detail

#include "solver/advice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "precond/direct/analysis.hpp"

namespace rondo::detail {
namespace {

std::string name_of(Method method, Precond precond) {
  return fmt::format("{} with {}", to_string(method),
                     precond == Precond::none ? "no preconditioner" : to_string(precond));
}

/// What is wrong with the system, if the solve has proof of it.
std::optional<std::string> fault_of_system(const Report& report, const Findings& found) {
  const Outcome& outcome = found.outcome;
  const int declared = found.system.declared_vectors();
  if (outcome.uncertainty > 0) {
    return fmt::format(
        "Rounding in the heavy rows leaves x uncertain by about {:.0e} of its norm, whatever the "
        "method, so lower the weight of ties or penalties between unknowns, or eliminate them.",
        outcome.uncertainty);
  }
  if (declared == 0 && is_inconsistent(outcome) && report.relative_residual > 1e-13) {
    return "The matrix is singular, with constants as its null space, and the right-hand side has "
           "a part in it that no x can match; use --nullspace constant to project it out.";
  }
  if (report.status == Status::singular && found.null_pivots <= declared) {
    return "The right-hand side is inconsistent, and the null space of an unsymmetric matrix "
           "cannot be projected out of it; give a consistent one, or scale the rows to make the "
           "matrix symmetric (by cell volumes, say).";
  }
  if (report.status == Status::singular) {
    return fmt::format(
        "The matrix is singular to working precision, with a null space of dimension {}{}, and the "
        "right-hand side is not in its range; look for a missing boundary condition or a repeated "
        "equation, or give the whole --nullspace.",
        found.null_pivots, declared > 0 ? fmt::format(" where {} was declared", declared) : "");
  }
  const double residual = std::max(report.relative_residual, report.scaled_residual);
  if (report.status == Status::stagnated && (found.is_at_rounding || residual < 1e-11)) {
    return fmt::format(
        "The residual stopped at {:.1e}, about what double precision allows here, so loosen "
        "--rtol.",
        residual);
  }
  return {};
}

std::string what_happened(const Report& report, const Findings& found) {
  const std::string name = name_of(report.method, report.preconditioner);
  const std::optional<MatrixTraits>& traits = found.system.traits();
  if (Recipe{report.method}.needs_symmetric() && traits && !traits->symmetric)
    return fmt::format("The matrix is not symmetric, as {} needs", to_string(report.method));
  switch (report.status) {
    case Status::indefinite:
      return fmt::format("The matrix or the preconditioner is not definite, as {} needs",
                         to_string(report.method));
    case Status::not_finite:
      return fmt::format("A number overflowed or became NaN in {}", name);
    case Status::breakdown:
      return fmt::format("There was a breakdown in {}", name);
    default:
      return fmt::format("The residual of {} {}, and more iterations are unlikely to help", name,
                         report.relative_residual > 1 ? "grew" : "has stopped falling");
  }
}

/// What has not been tried.
std::string what_to_do(const Report& report, const Findings& found) {
  const SolverOptions& options = found.options;
  if (options.preconditioner.apply || !found.system.traits()) {
    return options.method ? "leave the method to auto, and check what your function returns"
                          : "check what your function returns, and give a stronger preconditioner";
  }
  const Precond direct = part_named("direct");
  const bool was_factored =
      std::ranges::count(report.attempts, direct, &Attempt::preconditioner) > 0;
  if (options.method || (options.precond && !was_factored))
    return "leave --method and --precond to auto";
  if (report.status == Status::max_iterations && report.attempts.size() == 1 && !was_factored)
    return "a --max-iters of 1000 or more lets auto try other methods";
  if (was_factored) {
    return "a factorisation did no better, so the matrix is too near a singular one for this "
           "--rtol: loosen it, or check the boundary conditions and the units";
  }
  const char* const hints = "give the hints that you have (--block-size, --fields, --coordinates)";
  if (!has_direct()) return fmt::format("use a build that has `direct`, or {}", hints);
  if (found.analysis == nullptr || found.analysis->fits()) return hints;
  return fmt::format("a factorisation would need {:.3g} GB on one node, so {}",
                     1e-9 * found.analysis->bytes(), hints);
}

std::string why_it_failed(const Report& report, const Findings& found) {
  if (auto fault = fault_of_system(report, found)) return *fault;
  const RateWatch& watch = found.outcome.watch;
  const std::optional<MatrixTraits>& traits = found.system.traits();
  const bool is_suited = !Recipe{report.method}.needs_symmetric() || !traits || traits->symmetric;
  if (report.status != Status::max_iterations || !is_suited)
    return fmt::format("{}; {}.", what_happened(report, found), what_to_do(report, found));
  // CG's error falls even while its residual grows, and a few iterations tell nothing.
  constexpr std::int64_t kTelling = 8;
  const bool is_falling = watch.needed < 100 * static_cast<double>(std::max(watch.done, kTelling));
  if (is_falling && watch.needed >= 1 && report.relative_residual < 1) {
    return fmt::format(
        "The residual was still falling, at a rate that needs about {:.0f} more iterations, so "
        "raise --max-iters.",
        watch.needed);
  }
  const bool has_diverged = report.relative_residual > 1;
  if (Recipe{report.method}.needs_definite() ||
      (!has_diverged && (is_falling || watch.done < kTelling))) {
    return fmt::format("The iteration limit came before {} could converge, so raise --max-iters.",
                       name_of(report.method, report.preconditioner));
  }
  return fmt::format("{}; {}.", what_happened(report, found), what_to_do(report, found));
}

// A structure's rows sum to zero, as it can move, but they are not a Laplacian's.
void advise_on_modes(Report& report, const MatrixTraits& traits, const Unknowns& unknowns) {
  constexpr std::int64_t kFewIterations = 30;
  if (!traits.nearly_symmetric || !traits.is_balanced() || traits.is_diffusive()) return;
  if (unknowns.mode_count > 0 || unknowns.dimensions > 0) return;
  if (report.attempts.back().iterations <= kFewIterations) return;
  report.warnings.push_back(fmt::format(
      "If this is a structure, its rigid-body modes would save multigrid about two thirds of its "
      "iterations, or more. Give {}--coordinates or --near-nullspace.",
      unknowns.block_size == 1 && unknowns.field_count == 0 ? "--block-size, and " : ""));
}

}  // namespace

std::string skipped(const Recipe& recipe, const Error& error) {
  return fmt::format("The solver could not try {}: {}.", name_of(recipe.method, recipe.precond),
                     error.what());
}

void advise(Report& report, const Findings& found) {
  auto& warnings = report.warnings;
  for (std::size_t k = 1; k < report.attempts.size(); ++k) {
    const Attempt& failed = report.attempts[k - 1];
    const Attempt& next = report.attempts[k];
    if (failed.status == Status::too_slow) continue;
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
  if (report.preconditioner == Precond::amg)
    advise_on_modes(report, found.system.traits().value(), found.system.hints().unknowns);
  if (!report.converged()) warnings.push_back(why_it_failed(report, found));
}

}  // namespace rondo::detail

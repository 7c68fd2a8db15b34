#include "solver/solver_core.hpp"

#include <algorithm>

#include "runtime/fail.hpp"
#include "solver/hint_intake.hpp"
#include "solver/option_changes.hpp"
#include "solver/plan.hpp"

namespace rondo::detail {
namespace {

/// Ranks that disagree would record different graphs, and wait for each other for ever.
void check_agreement(HostComm& host, std::initializer_list<double> settings, const char* what) {
  if (host.size() == 1) return;
  std::vector<double> most(settings);
  host.all_reduce(std::span(most), Operation::max);
  if (!std::ranges::equal(most, settings)) reject("{} must be the same on every rank", what);
}

/// Exact in a double.
double hash_of(const OptionTree& values) {
  std::string text;
  for (const auto& [key, value] : values) text += fmt::format("{}={};", key, value);
  return static_cast<double>(std::hash<std::string>{}(text) >> 12);
}

}  // namespace

SolverOptions SolverCore::accept(HostComm& host, const SolverOptions& options,
                                 bool capturable) const {
  if (!options.streams.empty()) check_count(options.streams.size(), "streams");
  if (options.null_space.count > 0)
    check_count(options.null_space.vectors.size(), "the null space");
  if (options.near_null_space.count > 0)
    check_count(options.near_null_space.vectors.size(), "the near null space");
  const Hints& hints = options.hints;
  check_hints(hints);
  SolverOptions valid = checked(options);
  check_agreement(host,
                  {hash_of(valid.values(OptionKey::Scope::solver)), 1.0 * options.null_space.count,
                   options.null_space.constant ? 1.0 : 0.0, 1.0 * options.near_null_space.count,
                   capturable ? 1.0 : 0.0, options.only_preconditions ? 1.0 : 0.0},
                  "the solver's options");
  const auto has = [](const auto& list) { return list.empty() ? 0.0 : 1.0; };
  check_agreement(host,
                  {has(hints.fields), 1.0 * hints.dimensions, has(hints.gradient), has(hints.schur),
                   has(hints.schur_diagonal)},
                  "the kinds of hints, and the dimensions of the coordinates,");
  return valid;
}

void SolverCore::accept(HostComm& host, const Tolerances& tolerances, int columns) {
  check_tolerances(tolerances);
  if (columns < 0) reject("there cannot be {} columns", columns);
  check_agreement(
      host,
      {tolerances.rtol, tolerances.atol, 1.0 * tolerances.max_iterations,
       tolerances.fixed_iterations ? 1.0 : 0.0, tolerances.transpose ? 1.0 : 0.0, 1.0 * columns},
      "the number of columns, transpose and the tolerances");
}

SolverOptions SolverCore::accept_change(HostComm& host, const SolverOptions& options) const {
  SolverOptions changed = with_short_paths(options);
  check_change(options_, changed);
  accept(host, changed.tolerances);
  check_agreement(host,
                  {hash_of(changed.values(OptionKey::Scope::solver)),
                   changed.history != options_.history ? 1.0 : 0.0},
                  "the solver's options");
  return changed;
}

void SolverCore::check_same_rows(HostComm& host, bool has_same_rows) const {
  if (!host.any(has_arrays(options_) && !has_same_rows)) return;
  reject(
      "the solver's null spaces and hints are not for these blocks of rows; give set_matrix "
      "options with new ones");
}

void SolverCore::check_hints(const Hints& hints) const {
  for (const auto& [given, what] : {std::pair(hints.fields.size(), "the fields"),
                                    {hints.points.size(), "the coordinates"},
                                    {hints.gradient.size(), "the gradient"},
                                    {hints.schur.size(), "the Schur complement"},
                                    {hints.schur_diagonal.size(), "the Schur complement"}}) {
    if (given > 0) check_count(given, what);
  }
  if (hints.dimensions != 0) check_count(hints.points.size(), "the coordinates");
  if (!hints.points.empty()) check_dimensions(hints.dimensions);
  if (!hints.gradient.empty() && hints.points.empty())
    reject("a gradient needs coordinates too: a point for each of its columns");
  if (!hints.schur.empty() && !hints.schur_diagonal.empty())
    reject("give the Schur complement as a matrix or as a diagonal, not both");
}

void SolverCore::check_count(std::size_t given, const char* what) const {
  if (given != blocks_)
    reject("{} must have an array for each of the {} blocks, not {}", what, blocks_, given);
}

void SolverCore::check_apart(const double* b, const double* x, std::int64_t size) {
  if (b != nullptr && x != nullptr && std::less{}(b, x + size) && std::less{}(x, b + size))
    reject("b and x must be different arrays");
}

void SolverCore::check_matrix() const {
  if (lacks_matrix_) reject("the solver has no matrix: set_matrix must succeed first");
}

void SolverCore::check_values() const {
  check_matrix();
  if (lacks_values_) reject("the last update_values failed; give the solver good values first");
}

}  // namespace rondo::detail

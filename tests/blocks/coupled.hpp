#pragma once

// A system with its hints, which every rank knows whole.

#include <cmath>
#include <numeric>

#include "precond/blocks/structure.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

namespace rondo::test {

using Settings = std::vector<std::pair<std::string, std::string>>;

struct Coupled {
  Sparse a;
  int block_size = 1;
  std::vector<int> fields;
  std::optional<int> pressure_field;
  Vector schur_diagonal;
  Sparse gradient;
  int dimensions = 0;
  Vector points;

  [[nodiscard]] Solver solver(const Settings& settings) const {
    SolverOptions options;
    options.block_size = block_size;
    options.tolerances.max_iterations = 200;
    for (const auto& [key, value] : settings) options.set(key, value);
    const Share share(a);
    const Share edges(gradient);
    Hints& hints = options.hints;
    hints.pressure_field = pressure_field;
    hints.dimensions = dimensions;
    if (!fields.empty()) hints.fields.emplace_back(fields.data() + share.first);
    if (!schur_diagonal.empty()) hints.schur_diagonal = {schur_diagonal.data() + share.first};
    if (!gradient.empty()) hints.gradient = {edges.rows()};
    if (dimensions > 0) {
      const Share nodes(Sparse(points.size() / dimensions));
      hints.points = {{nodes.count, points.data() + nodes.first * dimensions}};
    }
    return {team(), share.rows(), options};
  }

  /// For a load in the matrix's range. It checks the residual.
  Solved solve_by(Solver& solver) const {
    const Vector b = times(a, sines(a.size()));
    Solved solved = test::solve(solver, Share(a), b);
    CHECK(solved.converged());
    CHECK(relative_residual(a, b, solved.x) <= 1.01e-8);
    return solved;
  }

  [[nodiscard]] Solved solve(const Settings& settings) const {
    Solver made = solver(settings);
    return solve_by(made);
  }

  [[nodiscard]] std::string refusal(const Settings& settings) const {
    return error_of([&] { static_cast<void>(solver(settings)); });
  }
};

inline Settings with(Settings settings, const Settings& more) {
  settings.insert(settings.end(), more.begin(), more.end());
  return settings;
}

/// M^-1 r, for the whole vector.
inline Vector preconditioned(Solver& solver, const Sparse& a, const Vector& r) {
  Vector mine = Share(a).of(r);
  solver.apply_preconditioner(mine.data(), mine.data());
  return gather(mine);
}

/// Checks that a solver which is given `next`'s values does about as well as a new one, with no new
/// set-up.
inline void check_update(const Coupled& first, const Coupled& next, const Settings& settings) {
  Solver solver = first.solver(with(settings, {{"refresh", "values"}}));
  first.solve_by(solver);
  solver.update_values(Share(next.a).values.data());
  const Solved updated = next.solve_by(solver);
  CHECK(updated.reused == Reused::pattern);
  CHECK(updated.iterations <= next.solve(settings).iterations * 5 / 4 + 1);
}

/// How far x.M^-1 y is from y.M^-1 x, as a share of it.
inline double asymmetry(const Coupled& system, const Settings& settings) {
  Solver solver = system.solver(settings);
  const Vector x = sines(system.a.size());
  const Vector y(x.rbegin(), x.rend());
  const Vector of_x = preconditioned(solver, system.a, x);
  const Vector of_y = preconditioned(solver, system.a, y);
  const double one = std::inner_product(y.begin(), y.end(), of_x.begin(), 0.0);
  const double other = std::inner_product(x.begin(), x.end(), of_y.begin(), 0.0);
  return std::fabs(one / other - 1);
}

/// What `block_structure` says of it.
detail::BlockStructure structure_of(const Coupled& system);

}  // namespace rondo::test

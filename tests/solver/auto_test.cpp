// What the solver chooses, what it makes of what it sees, and what it says when it fails.

#include <numbers>
#include <numeric>

#include "precond/direct/analysis.hpp"
#include "solver/contest.hpp"
#include "sparse/hash.hpp"
#include "support/catch.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;
using detail::Contest;
using detail::Machine;
using detail::MatrixTraits;

namespace {

/// With fixed walls, or with the same `leak` in every row.
MatrixTraits cube(GlobalIndex side, double leak = 0) {
  const GlobalIndex rows = side * side * side;
  return {.rows = rows,
          .nonzeros = 7 * rows,
          .symmetric = true,
          .positive_diagonals = rows,
          .coupled_rows = rows,
          .balanced_rows = leak < 0.04 ? rows - 6 * side * side : 0,
          .mean_leak = leak + 1 / static_cast<double>(side),
          .least_leak = leak};
}

Contest contest_for(const MatrixTraits& traits, const Machine& machine, std::int64_t solves = 1) {
  return {detail::plan({}, traits, Partition({0, traits.rows}), 1), traits, machine, solves};
}

Precond first_choice(const MatrixTraits& traits, const Machine& machine, std::int64_t solves = 1) {
  const Contest contest = contest_for(traits, machine, solves);
  return contest.recipe(contest.cheapest().value()).precond;
}

template <class Factor>
Sparse with_rows_times(Sparse a, Factor factor) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (auto& entry : a[i]) entry.second *= factor(i);
  }
  return a;
}

bool is_one_sentence(const std::string& text) {
  return text.ends_with('.') && text.find(". ") == std::string::npos;
}

}  // namespace

TEST_CASE("Jacobi starts only where it may win", "[auto]") {
  const Machine gpu = detail::gpu_machine();
  CHECK(first_choice(cube(32), gpu) == Precond::jacobi);
  CHECK(first_choice(cube(32), gpu, 1000) == Precond::amg);
  CHECK(first_choice(cube(128), gpu) == Precond::amg);
  CHECK(first_choice(cube(128, 0.5), gpu, 1000) == Precond::jacobi);
  CHECK(first_choice(cube(4), detail::gpu_machine(2, 20)) == Precond::jacobi);
  MatrixTraits rod = cube(28);
  rod.nonzeros = 3 * rod.rows - 2;
  CHECK(first_choice(rod, detail::host_machine()) == Precond::ilu);
  CHECK(first_choice(rod, gpu) != Precond::ilu);
  // Multigrid's set-up waits often for other workers.
  CHECK(first_choice(cube(64), gpu) == Precond::amg);
  CHECK(first_choice(cube(64), detail::gpu_machine(64, 20)) == Precond::jacobi);
}

TEST_CASE("a method that cannot fail gives way only to a stronger tier, and comes back", "[auto]") {
  Contest contest = contest_for(cube(16), detail::gpu_machine());
  const std::size_t cg = contest.cheapest().value();
  detail::RateWatch crawling;
  crawling.done = 9000;
  crawling.is_idle = true;
  contest.note(cg, crawling);
  int rivals = 0;
  for (std::size_t k = 0; (k = contest.cheapest().value()) != cg; ++rivals) {
    CHECK(contest.recipe(k).tier > detail::Tier::diagonal);
    contest.drop(k);
  }
  CHECK(rivals == (detail::has_direct() ? 3 : 2));
  CHECK(contest.watch_for(cg).budget.if_idle == INFINITY);
}

TEST_CASE("where CG finds a matrix indefinite, MINRES follows with a polynomial", "[auto]") {
  Contest contest = contest_for(cube(64), detail::gpu_machine());
  for (std::size_t k = 0; k < contest.size(); ++k) {
    if (contest.recipe(k).needs_definite()) contest.drop(k);
  }
  const detail::Recipe& next = contest.recipe(contest.cheapest().value());
  CHECK((next.method == Method::minres && next.precond == Precond::chebyshev));
}

TEST_CASE("a crawl gives way early, and the solver remembers what worked", "[auto]") {
  Sparse rod = tridiagonal(6000, -1, 4, -1);
  for (int i = 2; i < 6000; ++i) rod[i][i - 2] = rod[i - 2][i] = -1;
  const Share share(rod);
  const Vector b(rod.size(), 1);
  Solver solver(team(), share.rows(), {.expected_solves = 1});
  const Solved first = solve(solver, share, b);
  REQUIRE(first.converged());
  CHECK(first.attempts.front().preconditioner == Precond::jacobi);
  CHECK(first.attempts.front().status == Status::too_slow);
  CHECK(first.iterations < 1000);  // Jacobi needs about 2,000.
  CHECK(first.warnings.empty());

  const Vector values = scaled(share.values, 3);
  solver.update_values(values.data());
  Solver resumed(team(), share.rows(), {.expected_solves = 1});
  resumed.resume(solver.memory(), {values.data()});
  const Solved second = solve(solver, share, b);
  CHECK((second.converged() && second.attempts.size() == 1));
  CHECK((second.preconditioner == first.preconditioner && second.reused == Reused::pattern));
  CHECK(solve(resumed, share, b).x == second.x);
}

TEST_CASE("a low iteration limit is a budget for all attempts together", "[auto]") {
  const Sparse a = tridiagonal(30, -1, 1, -1);
  const Solved solved = solve(a, sines(30), {.tolerances = {.max_iterations = 4}});
  CHECK(solved.iterations <= 4);
  CHECK((solved.converged() || solved.status == Status::max_iterations));
}

TEST_CASE("the signs of rows change nothing, and their sizes not the preconditioner", "[auto]") {
  Sparse a = scaled(grid(48), -1);
  for (auto& row : a) row.erase(100);
  a[100] = {{100, -1}};
  const Vector x = sines(a.size());
  const Solved plain = solve(a, times(a, x));
  REQUIRE((plain.method == Method::cg && plain.preconditioner == Precond::amg));

  const Sparse pinned = with_rows_times(a, [](std::size_t i) { return i == 100 ? -1 : 1; });
  const Sparse mixed = with_rows_times(a, [](auto i) { return detail::uniform(i) < 0.3 ? -1 : 1; });
  for (const Sparse& other : {pinned, mixed}) CHECK(solve(other, times(other, x)).x == plain.x);

  const Sparse sized = with_rows_times(a, [](auto i) { return std::pow(1e8, detail::uniform(i)); });
  const Solved unlike = solve(sized, times(sized, x));
  CHECK((unlike.converged() && unlike.preconditioner == Precond::amg));
  CHECK(unlike.iterations <= 2 * plain.iterations);
  const Share sized_share(sized);
  Solver on_sized(team(), sized_share.rows());
  on_sized.update_values(scaled(sized_share.values, 2).data());
  Vector adjoint(sized_share.count);
  const Report transposed = on_sized.solve_transposed(sized_share.of(x).data(), adjoint.data());
  CHECK((transposed.converged() && transposed.iterations <= 3 * plain.iterations));

  // With new values, and for the preconditioner alone.
  const Share share(a), mixed_share(mixed);
  Solver solver(team(), share.rows());
  Vector z = share.of(x), same_z = z;
  solver.apply_preconditioner(share.of(times(a, x)).data(), z.data());
  solver.update_values(mixed_share.values.data());
  solver.apply_preconditioner(share.of(times(mixed, x)).data(), same_z.data());
  CHECK(z == same_z);
  CHECK(solve(solver, share, times(mixed, x)).x == plain.x);
}

TEST_CASE("the condition estimate is a little below the truth", "[auto]") {
  const int n = 200;
  const Sparse a = tridiagonal(n, -1, 2, -1);
  const double least = 1 - std::cos(std::numbers::pi / (n + 1));
  const Vector b(n, 1);
  for (const Precond precond : {Precond::none, Precond::jacobi}) {
    const double estimate = solve(a, b, {.precond = precond}).condition_estimate.value();
    CHECK((estimate <= 2.001 / least && estimate > 1.5 / least));
  }
  CHECK(!solve(a, b, {.precond = Precond::amg}).condition_estimate);
  if (!detail::has_direct()) return;
  const double estimate = *solve(a, b, {.precond = precond_named("direct")}).condition_estimate;
  CHECK((estimate <= 2 / least && estimate > 0.1 / least));
}

TEST_CASE("a failure ends with one sentence that is true of it", "[auto]") {
  const auto advice = [](const Sparse& a, const Vector& b, const SolverOptions& options) {
    const Solved solved = solve(a, b, options);
    REQUIRE(!solved.converged());
    CHECK(is_one_sentence(solved.warnings.back()));
    return solved.warnings.back();
  };
  const auto has = [](const std::string& text, const char* part) {
    return text.find(part) != std::string::npos;
  };
  const Tolerances few{.max_iterations = 20};
  const Vector ones(400, 1);
  CHECK(
      has(advice(grid(20), ones, {.precond = Precond::jacobi, .tolerances = few}), "--max-iters"));

  const std::string diverged = advice(
      grid(20), ones, {.method = Method::richardson, .precond = Precond::none, .tolerances = few});
  CHECK((has(diverged, "grew") && !has(diverged, "--max-iters")));

  const std::string with_null_space =
      advice(grid(20, 0, true), sines(400),
             {.method = Method::richardson, .precond = Precond::none, .null_space = {true}});
  CHECK(!has(with_null_space, "null"));
}

TEST_CASE("a singular matrix is named as the cause, unless b is in its range", "[auto]") {
  if (!detail::has_direct()) {
    WARN("skipped: this build has no `direct`");
    return;
  }
  Sparse a = grid(10, 2);
  a[7] = a[3];
  const Solved failed = solve(a, sines(100));
  CHECK(failed.status == Status::singular);
  CHECK(warns_of(failed, "null space of dimension 1"));
  CHECK(failed.relative_residual <= 1);
  CHECK(solve(a, times(a, sines(100))).converged());
}

TEST_CASE("an inconsistent Neumann problem gets its least-squares x, whatever gave way", "[auto]") {
  Sparse rod = tridiagonal(3000, -1, 2, -1);
  rod.front()[0] = rod.back()[2999] = 1;
  Vector b(3000);
  for (std::size_t i = 0; i < b.size(); ++i) b[i] = detail::uniform(i);
  const Solved solved = solve(rod, b, {.expected_solves = 1});
  CHECK(solved.status == Status::stagnated);
  const double unreachable = std::reduce(b.begin(), b.end()) / std::sqrt(3000);
  const double norm = std::sqrt(std::inner_product(b.begin(), b.end(), b.begin(), 0.0));
  CHECK(solved.relative_residual < 1.0001 * unreachable / norm);
}

TEST_CASE("a solve ends at the rounding of its residual, and blames no null pivot", "[auto]") {
  if (!detail::has_direct()) return;
  const int n = 1000;
  Sparse beam(n);
  const Sparse rod = tridiagonal(n, -1, 2, -1);
  for (int i = 0; i < n; ++i) {
    for (const auto& [k, left] : rod[i]) {
      for (const auto& [j, right] : rod[k]) beam[i][j] += left * right;
    }
  }
  if (GENERATE(false, true)) beam.resize(n + 2, {{n, 1}, {n + 1, 1}});
  const Share share(beam);
  Solver solver(team(), share.rows(), {.expected_solves = 1});
  const Solved solved = solve(solver, share, Vector(beam.size(), 1));
  CHECK(relative_residual(beam, Vector(beam.size(), 1), solved.x) < 1e-4);
  CHECK((solved.status == Status::stagnated && warns_of(solved, "loosen --rtol")));
  CHECK(solved.attempts.size() <= 3);
}

TEST_CASE("values that need another analysis are a set-up of their own", "[auto]") {
  if (!detail::has_direct()) return;
  const Share share(grid(6)), windy(grid(6, 1));
  Solver solver(team(), share.rows(), {.precond = precond_named("direct")});
  solver.update_values(windy.values.data());
  CHECK(solver.memory().set_ups == 2);
  CHECK(solve(solver, share, sines(36)).x ==
        solve(grid(6, 1), sines(36), {.precond = precond_named("direct")}).x);
}

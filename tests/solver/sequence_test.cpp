// What the solves of a sequence share: the guess from earlier solutions, and stale coarse levels.

#include <cmath>
#include <numeric>
#include <random>

#include "support/catch.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

namespace rondo::test {
namespace {

constexpr int kSequenceSide = 40;

/// A bump that circles the grid.
Vector bump_at(int step, int side = kSequenceSide) {
  Vector b(static_cast<std::size_t>(side) * side);
  for (int i = 0; i < side * side; ++i) {
    const int line = i / side;
    const double dx = (i % side + 0.5) / side - 0.5 - 0.3 * std::cos(step / 20.0);
    const double dy = (line + 0.5) / side - 0.5 - 0.3 * std::sin(step / 20.0);
    b[i] = std::exp(-30 * (dx * dx + dy * dy));
  }
  return b;
}

Vector random_load(std::size_t rows, unsigned seed) {
  std::mt19937 random(seed);
  Vector b(rows);
  for (double& value : b) value = std::normal_distribution()(random);
  return b;
}

Vector less_its_mean(Vector v) {
  const double mean = std::accumulate(v.begin(), v.end(), 0.0) / static_cast<double>(v.size());
  for (double& value : v) value -= mean;
  return v;
}

/// Every coupling is multiplied by `factor(i, j)`, and rows keep their sums.
Sparse with_couplings(Sparse a, const std::function<double(std::int64_t, std::int64_t)>& factor) {
  for (std::int64_t i = 0; i < std::ssize(a); ++i) {
    for (auto& [j, value] : a[i]) {
      if (j == i) continue;
      const double more = value * (factor(std::min(i, j), std::max(i, j)) - 1);
      value += more;
      a[i][i] -= more;
    }
  }
  return a;
}

Sparse drifted(const Sparse& a, double by) {
  return with_couplings(a, [=](std::int64_t i, std::int64_t) {
    return 1 + by * std::pow(std::sin(static_cast<double>(i) / 300), 2);
  });
}

/// The diagonal stays about as it is.
Sparse stiffer_across(const Sparse& a, double along) {
  return with_couplings(
      a, [=](std::int64_t i, std::int64_t j) { return j == i + 1 ? along : 2 - along; });
}

Solver solver_for(const Share& share, SolverOptions options = {}) {
  if (!options.precond) options.precond = Precond::amg;
  return {team(), share.rows(), options};
}

}  // namespace

TEST_CASE("a smooth sequence starts ever closer, also while A changes", "[guess]") {
  const double wind = GENERATE(0.0, 0.3);
  const bool changes = GENERATE(false, true);
  const Tolerances tolerances{.transpose = GENERATE(false, true)};
  CAPTURE(wind, changes, tolerances.transpose);
  const Sparse first = grid(kSequenceSide, wind);
  const Share share(first);
  Solver solver = solver_for(share);
  Solver plain = solver_for(share, {.remember = 0});
  Solved last;
  for (int step = 0; step < 14; ++step) {
    const Sparse a = changes ? drifted(first, step / 50.0) : first;
    if (changes) solver.update_values(Share(a).values.data());
    const Vector b = bump_at(step);
    const Vector guess = last.x;
    last = solve(solver, share, b, guess, tolerances);
    const Sparse solved = tolerances.transpose ? transpose_of(a) : a;
    REQUIRE(last.converged());
    CHECK(relative_residual(solved, b, last.x) <= 1.01e-8);
    if (step == 0) continue;
    const double callers = relative_residual(solved, b, guess);
    CHECK(last.initial_residual <= 1.000001 * callers);
    if (step < 13) continue;
    CHECK(last.earlier_solutions == 10);
    CHECK(last.initial_residual < callers / 100);
    plain.update_values(Share(a).values.data());
    const Solved alone = solve(plain, share, b, guess, tolerances);
    CHECK(alone.earlier_solutions == 0);
    CHECK(last.iterations < alone.iterations);
  }
}

TEST_CASE("a combination of earlier point loads starts next to its answer", "[guess]") {
  const Sparse a = grid(kSequenceSide);
  const Share share(a);
  const double size = GENERATE(1.0, 1e-200, 1e200);
  Solver solver =
      solver_for(share, {.method = Method::gmres, .precond = Precond::jacobi, .restart = 200});
  Vector all(a.size());
  for (const int row : {17, 420, 421, 1300}) {
    Vector b(a.size());
    b[row] = size;
    all[row] = size * (row % 7 - 2.5);
    REQUIRE(solve(solver, share, b).converged());
  }
  const Solved combined = solve(solver, share, all);
  CHECK(combined.initial_residual < 1e-7);
  CHECK(relative_residual(a, scaled(all, 1 / size), scaled(combined.x, 1 / size)) <= 1.01e-8);
}

TEST_CASE("equal solutions do no harm, and an answer stays as it is", "[guess]") {
  const Sparse a = grid(kSequenceSide);
  const Share share(a);
  Solver solver = solver_for(share);
  const Solved first = solve(solver, share, bump_at(0));
  for (int again = 0; again < 10; ++again) {
    const Solved same = solve(solver, share, scaled(bump_at(0), 1 + again % 3));
    CHECK(same.iterations <= 1);
    CHECK(relative_error(same.x, scaled(first.x, 1 + again % 3)) < 1e-7);
  }
  CHECK(solve(solver, share, bump_at(0), first.x).x == first.x);
  const Vector other = solve(solver, share, bump_at(3)).x;
  solve(solver, share, bump_at(4));
  CHECK(solve(solver, share, bump_at(3)).x == other);
  CHECK(solve(solver, share, Vector(a.size()), first.x).x == Vector(a.size()));
  CHECK(relative_residual(a, bump_at(9), solve(solver, share, bump_at(9), first.x).x) <= 1.01e-8);
}

TEST_CASE("a combination that fools the sketch is not started from", "[guess]") {
  const Sparse a = grid(kSequenceSide);
  const Share share(a);
  Solver solver = solver_for(share, {.method = Method::cg, .precond = Precond::jacobi});
  for (const int row : {300, 300 + 509, 300 + 2 * 509}) {  // They share a bucket.
    Vector b(a.size());
    b[row] = 1;
    const Solved solved = solve(solver, share, b);
    CHECK((solved.initial_residual == 1 && solved.earlier_solutions == 0));
    CHECK(relative_residual(a, b, solved.x) <= 1.01e-8);
  }
}

TEST_CASE("invalid input leaves the caller's guess alone", "[guess]") {
  const Share share(grid(kSequenceSide));
  Solver solver = solver_for(share);
  solve(solver, share, bump_at(0));
  Vector b = bump_at(0);
  b[5] = NAN;
  const Vector guess(share.count, 3);
  Vector x = guess;
  CHECK_THROWS_AS(solver.solve(share.of(b).data(), x.data()), Error);
  CHECK(x == guess);
  CHECK(solve(solver, share, bump_at(0)).iterations <= 1);
}

TEST_CASE("the guess switches off for unrelated loads, and comes back", "[guess]") {
  const Sparse a = grid(20);
  const Share share(a);
  Solver solver = solver_for(share);
  Solver plain = solver_for(share, {.remember = 0});
  for (unsigned seed = 0; seed < 14; ++seed) {
    const Vector b = random_load(a.size(), seed);
    CHECK(solve(solver, share, b).x == solve(plain, share, b).x);
  }
  CHECK(solver.memory().guess.solutions == 0);
  const int rest = solver.memory().guess.rest;
  REQUIRE(rest > 0);
  for (int k = 0; k < rest; ++k) CHECK(solve(solver, share, bump_at(0, 20)).earlier_solutions == 0);
  solve(solver, share, bump_at(0, 20));
  CHECK(solve(solver, share, bump_at(0, 20)).earlier_solutions == 2);
  solver.set_option("remember", "0");
  CHECK(solve(solver, share, bump_at(0, 20)).earlier_solutions == 0);
  CHECK_THROWS_AS(solver.set_option("remember", "11"), Error);
}

TEST_CASE("x does not run away along a null space", "[guess]") {
  const int side = 24;
  const Sparse a = grid(side, 0, true);
  const Share share(a);
  Solver solver = solver_for(share);
  Solved last;
  int guesses = 0;
  for (int step = 0; step < 200; ++step) {
    last = solve(solver, share, less_its_mean(bump_at(step, side)), last.x);
    REQUIRE(last.converged());
    REQUIRE(relative_error(last.x, less_its_mean(last.x)) < 30);
    guesses += last.earlier_solutions > 0 ? 1 : 0;
  }
  CHECK(guesses > 100);
}

TEST_CASE("empty rows keep the caller's guess, and negated rows get one", "[guess]") {
  Sparse a = grid(kSequenceSide);
  for (auto& [column, value] : a[700]) value = -value;
  a.emplace_back();
  const Share share(a);
  Solver solver = solver_for(share);
  for (int step = 0; step < 6; ++step) {
    Vector b = bump_at(step);
    b.push_back(0);
    Vector guess(a.size());
    guess.back() = step;
    const Solved solved = solve(solver, share, b, guess);
    CHECK(solved.x.back() == step);
    CHECK(relative_residual(a, b, solved.x) <= 1.01e-8);
    if (step == 5) CHECK(solved.initial_residual < 0.01);
  }
}

TEST_CASE("transposed solves keep their solutions when A stops being symmetric", "[guess]") {
  Sparse a = grid(kSequenceSide);
  for (auto& row : a) row.emplace(0, 0);  // So the transpose has many more ghosts.
  const Share share(a);
  Solver solver = solver_for(share);
  for (int step = 0; step < 8; ++step) {
    if (step == 5) a.back()[0] = 1e-3;
    solver.update_values(Share(a).values.data());
    const Solved solved = solve(solver, share, bump_at(step), {}, Tolerances{.transpose = true});
    CHECK(relative_residual(transpose_of(a), bump_at(step), solved.x) <= 1.01e-8);
    if (step == 7) CHECK(solved.earlier_solutions == 7);
  }
}

TEST_CASE("a solver that resumes gives the same bits", "[guess][refresh]") {
  const Sparse first = grid(kSequenceSide, GENERATE(0.0, 0.3));
  const Share share(first);
  const Share latest(drifted(first, 0.2));
  Solver solver = solver_for(share);
  std::vector<Vector> solutions;
  for (int step = 0; step < 11; ++step) {
    if (step == 4) solver.update_values(latest.values.data());
    solutions.push_back(share.of(solve(solver, share, bump_at(step)).x));
  }
  const SolverMemory memory = solver.memory();
  REQUIRE(memory.guess.solutions == 10);
  Solver resumed = solver_for(share);
  resumed.resume(memory, {latest.values.data()});
  for (int step = 1; step < 11; ++step) resumed.recall_solution({solutions[step].data()});
  for (int step = 11; step < 14; ++step)
    CHECK(solve(resumed, share, bump_at(step)).x == solve(solver, share, bump_at(step)).x);
}

TEST_CASE("coarse levels stay until they have lost the price of a refresh", "[refresh]") {
  const Sparse uneven = grid(kSequenceSide);
  const Sparse first = with_couplings(uneven, [&](auto i, auto j) { return -1 / uneven[i].at(j); });
  const Share share(first);
  const Vector b = random_load(first.size(), 1);
  Solver solver = solver_for(share, {.reproducible = true, .remember = 0});
  const std::int64_t fresh = solve(solver, share, b).iterations;
  const auto age_after = [&](const Sparse& a) {
    solver.update_values(Share(a).values.data());
    const Solved solved = solve(solver, share, b);
    CHECK(relative_residual(a, b, solved.x) <= 1.01e-8);
    return solver.memory().staleness.age;
  };

  SECTION("a slow drift") {
    for (int step = 1; step <= 5; ++step) CHECK(age_after(drifted(first, step / 100.0)) == step);
  }
  SECTION("many solves on one set of values") {
    REQUIRE(age_after(stiffer_across(first, 0.3)) == 1);
    for (int k = 0; k < 30; ++k) solve(solver, share, b);
    CHECK(solver.memory().staleness.age == 0);
  }
  SECTION("another scale") { CHECK(age_after(scaled(first, 2)) == 0); }
  SECTION("a jump that the rows' sizes do not show") {
    solver.update_values(Share(stiffer_across(first, 1e-4)).values.data());
    REQUIRE(solver.memory().staleness.age == 1);
    CHECK(solve(solver, share, b).converged());
    CHECK(age_after(stiffer_across(first, 1e-4)) == 0);
    CHECK(age_after(first) == 0);
  }
  SECTION("few iterations allowed") {
    solver.update_values(Share(drifted(first, 0.1)).values.data());
    REQUIRE(solver.memory().staleness.age == 1);
    CHECK(solve(solver, share, b, {}, Tolerances{.max_iterations = 2 * fresh}).converged());
    CHECK(solver.memory().staleness.age == 0);
  }
  SECTION("a fixed number of iterations") {
    REQUIRE(age_after(drifted(first, 0.1)) == 1);
    solve(solver, share, b, {}, Tolerances{.max_iterations = 3, .fixed_iterations = true});
    CHECK(solver.memory().staleness.age == 0);
  }
  SECTION("the caller's own iterations") {
    REQUIRE(age_after(drifted(first, 0.1)) == 1);
    Solver follower = solver_for(share, {.refresh = Refresh::values, .reproducible = true});
    follower.update_values(Share(drifted(first, 0.1)).values.data());
    Vector z(share.count), expected(share.count);
    solver.apply_preconditioner(share.of(b).data(), z.data());
    follower.apply_preconditioner(share.of(b).data(), expected.data());
    CHECK(z == expected);
  }
}

}  // namespace rondo::test

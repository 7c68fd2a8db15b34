// AMG under the solver.

#include <cmath>

#include "sparse/hash.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"
#include "systems.hpp"

namespace rondo::test {
namespace {

void expect_convergence(const Report& report, std::int64_t most_iterations) {
  REQUIRE(report.converged());
  REQUIRE(report.preconditioner == Precond::amg);
  REQUIRE(report.attempts.size() == 1);
  REQUIRE(report.iterations <= most_iterations);
}

AmgPrecision precision_of(const Report& report) { return report.amg->levels.front().precision; }

Formula uniform_cube(GlobalIndex n, double k) {
  return diffusion(n, [=](GlobalIndex, int) { return k; });
}

double speckles(GlobalIndex cell, int) { return detail::uniform(cell) < 0.3 ? 1e4 : 1; }

Formula stiff_along(int stiff_axis, double others) {
  return diffusion(20, [=](GlobalIndex, int axis) { return axis == stiff_axis ? 1 : others; });
}

}  // namespace

TEST_CASE("the gallery's problems converge in few iterations", "[solve]") {
  const std::string problem = GENERATE("poisson7:24", "poisson27:16", "diffusion7:24",
                                       "pressure7:24", "anisotropic7:24", "elasticity:8");
  INFO(problem);
  const Report report = System(problem).solve();
  expect_convergence(report, 22);
  REQUIRE(report.method == Method::cg);
  REQUIRE(report.amg->levels.front().rows == report.rows);
  REQUIRE(report.amg->operator_complexity < 2);
  REQUIRE(precision_of(report) == AmgPrecision::single);
}

TEST_CASE("it works under each method", "[solve]") {
  constexpr int kCycles = 36;  // BiCGStab takes two an iteration.
  const Method general = GENERATE(Method::bicgstab, Method::gmres);
  expect_convergence(System("convection7:20").solve({.method = general, .precond = Precond::amg}),
                     general == Method::gmres ? kCycles : kCycles / 2);
  const Method symmetric = general == Method::gmres ? Method::minres : Method::pipecg;
  expect_convergence(System("poisson7:12").solve({.method = symmetric, .precond = Precond::amg}),
                     20);
}

TEST_CASE("coefficients may jump", "[solve]") {
  const auto board = [](GlobalIndex i, int) {
    return (i % 30 / 5 + i / 30 % 30 / 5 + i / 900 / 5) % 2 == 0 ? 1 : 1e4;
  };
  expect_convergence(System(diffusion(30, board)).solve(), 25);
  expect_convergence(System(diffusion(20, speckles)).solve(), 25);
}

TEST_CASE("a few rows may be far heavier than the rest", "[solve]") {
  const double factor = GENERATE(1e6, 1e20, 1e45);
  const Formula cube = uniform_cube(20, 1);
  const auto row = [&](GlobalIndex i) {
    Entries entries = cube.row(i);
    for (auto& [j, value] : entries) value *= i % 97 == 0 ? factor : 1;
    return entries;
  };
  expect_convergence(System({cube.rows, row}).solve({.precond = Precond::amg}, true), 8);
}

TEST_CASE("a singular matrix may have many parts", "[solve]") {
  const GlobalIndex side = GENERATE(3, 9);
  const Formula part = diffusion(
      side, [](GlobalIndex i, int) { return 1 + detail::uniform(i); }, true);
  const auto row = [&](GlobalIndex i) {
    Entries entries;
    for (const auto& [j, value] : part.row(i % part.rows)) entries[i - i % part.rows + j] = value;
    return entries;
  };
  expect_convergence(
      System({4000 / part.rows * part.rows, row}).solve({.precond = Precond::amg}, true), 20);
}

TEST_CASE("matrices that do not coarsen still work", "[solve]") {
  SECTION("diagonal") {
    const auto row = [](GlobalIndex i) { return Entries{{i, 1.0 + i}}; };
    const Report report = System({3000, row}).solve();
    expect_convergence(report, 2);
    REQUIRE(report.amg->levels.size() == 1);
  }
  SECTION("one row") { expect_convergence(System(uniform_cube(1, 1)).solve(), 1); }
  SECTION("a zero pivot") {
    const auto row = [](GlobalIndex i) { return Entries{{1 - i, 1.0 + i}}; };
    expect_convergence(System({2, row}).solve({.method = Method::gmres, .precond = Precond::amg}),
                       2);
  }
}

TEST_CASE("dense rows and small diameters fill nothing in", "[solve]") {
  const Report hubs = System(chain_with_hubs(6000, 3)).solve({.precond = Precond::amg}, true);
  expect_convergence(hubs, 20);
  REQUIRE(hubs.amg->operator_complexity < 2);

  // Neighbours by adding 1, doubling and tripling modulo a prime, and by the inverses of these.
  constexpr GlobalIndex kPrime = 32003;
  const auto row = [](GlobalIndex i) {
    Entries entries{{i, 6.001}};
    for (const GlobalIndex j : {i + 1, i + kPrime - 1, 2 * i, 16002 * i, 3 * i, 10668 * i}) {
      entries[j % kPrime] -= 1;
    }
    return entries;
  };
  const Report expander = System({kPrime, row}).solve({.precond = Precond::amg}, true);
  expect_convergence(expander, 30);
  REQUIRE(expander.amg->operator_complexity < 5);
}

TEST_CASE("single precision is used where it is safe", "[solve]") {
  const double k = GENERATE(1e-100, -1.0, 1e100);
  const Report scaled = System(uniform_cube(12, k)).solve();
  expect_convergence(scaled, 16);
  REQUIRE(precision_of(scaled) == AmgPrecision::single);
}

TEST_CASE("double precision is used where it is needed or asked for", "[solve]") {
  const auto halves = [](GlobalIndex i, int) { return i < 864 ? 1 : 1e12; };
  const Report wide = System(diffusion(12, halves)).solve();
  expect_convergence(wide, 25);
  REQUIRE(precision_of(wide) == AmgPrecision::double_);
  const Report asked =
      System("poisson7:12")
          .solve({.precond = Precond::amg, .amg = {.precision = AmgPrecision::double_}});
  expect_convergence(asked, 16);
  REQUIRE(precision_of(asked) == AmgPrecision::double_);
}

TEST_CASE("the options steer it, and bad ones are refused", "[solve]") {
  const System system("anisotropic7:14");
  const auto with = [&](const AmgOptions& amg) {
    return system.solve({.precond = Precond::amg, .amg = amg});
  };
  const Report usual = with({});
  expect_convergence(with({.sweeps = 8}), with({.sweeps = 1}).iterations / 2);
  expect_convergence(with({.smoother = AmgSmoother::l1_jacobi}), 25);
  REQUIRE(with({.strength = 0}).amg->levels[1].rows < usual.amg->levels[1].rows / 2);
  REQUIRE(contains(error_of([&] { with({.strength = 2}); }), "amg-strength"));
  REQUIRE(contains(error_of([&] { with({.sweeps = 0}); }), "amg-sweeps"));
}

TEST_CASE("a block size alone gives each unknown a constant", "[solve]") {
  const Formula scalar = uniform_cube(10, 1);
  const auto row = [&](GlobalIndex i) {
    Entries entries;
    for (const auto& [node, value] : scalar.row(i / 2)) {
      entries[2 * node + i % 2] = value;
      entries[2 * node + 1 - i % 2] = 0.2 * value;
    }
    return entries;
  };
  const Report report = System({2000, row}).solve({.precond = Precond::amg, .block_size = 2});
  expect_convergence(report, 16);
  REQUIRE(report.amg->levels[1].rows % 2 == 0);
}

TEST_CASE("new values keep the hierarchy until it decays", "[refresh]") {
  const System along_x(stiff_along(0, 1e-3));
  const auto after = [&](const System& next, std::optional<Refresh> refresh, int updates = 1) {
    Solver solver = along_x.solver({.precond = Precond::amg, .refresh = refresh, .remember = 0});
    Report report = along_x.solve(solver);
    for (int k = 0; k < updates; ++k) {
      solver.update_values(next.values());
      report = next.solve(solver);
      REQUIRE(report.converged());
    }
    return report;
  };

  SECTION("not at all") {
    const System much_alike(stiff_along(0, 2e-3));
    const Report kept = after(much_alike, {}, 2);
    REQUIRE(kept.reused == Reused::pattern);
    REQUIRE(kept.iterations <= much_alike.solve().iterations + 2);
    REQUIRE(after(much_alike, Refresh::full).reused == Reused::nothing);
  }
  SECTION("somewhat: the next values get a set-up") {
    const System along_y(stiff_along(1, 1e-3));
    REQUIRE(after(along_y, {}).reused == Reused::pattern);
    const Report second = after(along_y, {}, 2);
    REQUIRE(second.reused == Reused::nothing);
    REQUIRE(second.iterations == along_y.solve().iterations);
  }
  SECTION("badly: the solve stops for one") {
    const System speckled(diffusion(20, speckles));
    const Report replaced = after(speckled, {});
    const Report forced = after(speckled, Refresh::values);
    REQUIRE(replaced.reused == Reused::nothing);
    REQUIRE(forced.reused == Reused::pattern);
    REQUIRE(replaced.iterations < forced.iterations);
  }
}

TEST_CASE("a stale hierarchy converges, and values beyond its range replace it", "[refresh]") {
  const System first(uniform_cube(12, 1));
  const System larger(uniform_cube(12, 20));
  const System huge(uniform_cube(12, 1e60));
  Solver solver = first.solver({.precond = Precond::amg, .refresh = Refresh::keep, .remember = 0});
  const std::int64_t fresh = first.solve(solver).iterations;
  solver.update_values(larger.values());
  const Report stale = larger.solve(solver);
  expect_convergence(stale, 100);
  REQUIRE(stale.iterations > fresh);
  solver.update_values(huge.values());
  expect_convergence(huge.solve(solver), fresh + 1);
}

TEST_CASE("auto takes it where it pays", "[auto]") {
  const System system("poisson7:34");
  expect_convergence(system.solve({.expected_solves = 1000}), 20);
  const Report once = system.solve({.expected_solves = 1});
  REQUIRE(once.preconditioner == Precond::jacobi);
  REQUIRE(!once.amg);

  const Formula cube = uniform_cube(24, 1);
  const auto dominant = [&](GlobalIndex i) {
    Entries entries = cube.row(i);
    entries[i] *= 2;
    return entries;
  };
  REQUIRE(System({cube.rows, dominant}).solve({.expected_solves = 1000}).preconditioner ==
          Precond::jacobi);
}

TEST_CASE("new values do not reopen the weighing of costs", "[auto]") {
  const auto one = [](GlobalIndex, int) { return 1; };
  const System open(diffusion(24, one));
  const System closed(diffusion(24, one, true));
  Solver solver = closed.solver({.expected_solves = 1});
  const Precond first = closed.solve(solver, true).preconditioner;
  solver.update_values(open.values());
  REQUIRE(open.solve(solver).preconditioner == first);
}

}  // namespace rondo::test

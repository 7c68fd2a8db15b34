#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

constexpr std::array kMethods{Method::cg, Method::pipecg, Method::bicgstab, Method::gmres,
                              Method::minres};

SolverOptions with(Method method, Precond precond = Precond::jacobi) {
  UNSCOPED_INFO(to_string(method) << " with " << to_string(precond));
  return {.method = method, .precond = precond};
}

bool all_finite(const Vector& x) {
  return std::ranges::all_of(x, [](double value) { return std::isfinite(value); });
}

/// Textbook Jacobi-CG from zero.
Vector cg_iterate(const Sparse& a, Vector r, int iterations) {
  Vector x(a.size());
  Vector p(a.size());
  double before = 1;
  for (int k = 0; k < iterations; ++k) {
    double rho = 0;
    double pq = 0;
    for (int i = 0; i < std::ssize(a); ++i) rho += r[i] * r[i] / a[i].at(i);
    for (int i = 0; i < std::ssize(a); ++i) p[i] = r[i] / a[i].at(i) + rho / before * p[i];
    const Vector q = times(a, p);
    for (std::size_t i = 0; i < a.size(); ++i) pq += p[i] * q[i];
    for (std::size_t i = 0; i < a.size(); ++i) {
      x[i] += rho / pq * p[i];
      r[i] -= rho / pq * q[i];
    }
    before = rho;
  }
  return x;
}

}  // namespace

TEST_CASE("every method solves a definite system", "[quick]") {
  const Sparse a = grid(9);
  for (const Method method : kMethods) {
    const Solved solved = solve(a, times(a, sines(a.size())), with(method));
    CHECK(solved.converged());
    CHECK(relative_error(solved.x, sines(a.size())) < 1e-6);
    CHECK(solved.method == method);
    CHECK(solved.attempts.size() == 1);
  }
}

TEST_CASE("the iteration limit is exact, and x is that iterate") {
  const Sparse a = grid(12);
  const Vector b = sines(a.size());
  for (const Method method : kMethods) {
    SolverOptions options = with(method);
    options.tolerances.max_iterations = 7;
    options.history = true;
    options.restart = 5;
    const Solved solved = solve(a, b, options);
    CHECK(solved.status == Status::max_iterations);
    CHECK(solved.iterations == 7);
    REQUIRE(solved.history.size() == 7);
    CHECK(solved.history.back() == Approx(solved.relative_residual));
    if (method == Method::cg || method == Method::pipecg) {
      CHECK(relative_error(solved.x, cg_iterate(a, b, 7)) < 1e-12);
    }
  }
  CHECK(solve(a, b, {.tolerances = {.max_iterations = 7}}).iterations == 7);
  CHECK(solve(a, b, {.tolerances = {.max_iterations = 0}}).x == Vector(a.size()));
}

TEST_CASE("pipelined CG keeps CG's pace through its replacements") {
  const Sparse a = tridiagonal(260, -1, 2, -1);
  const Vector b = sines(a.size());
  const Solved piped = solve(a, b, with(Method::pipecg));
  CHECK(piped.converged());
  CHECK(piped.iterations > 200);
  CHECK(piped.iterations <= solve(a, b, with(Method::cg)).iterations + 5);
}

TEST_CASE("GMRES without restarts needs no more iterations than there are unknowns") {
  const Sparse a = tridiagonal(40, -3, 1, 2.5);
  SolverOptions options = with(Method::gmres, Precond::none);
  options.restart = 100;
  const Solved solved = solve(a, sines(a.size()), options);
  CHECK(solved.converged());
  CHECK(solved.iterations <= 40);
}

TEST_CASE("nothing to solve takes no iterations") {
  const Sparse a = tridiagonal(10, -1, 4, -1);
  const Vector exact{1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  const Share share(a);
  for (const Method method : kMethods) {
    Solver solver(team(), share.rows(), with(method));
    for (const Vector& guess : {Vector(10), exact}) {
      const Solved zero = solve(solver, share, Vector(10), guess);
      CHECK((zero.converged() && zero.iterations == 0 && zero.relative_residual == 0));
      CHECK(zero.x == Vector(10));
    }
    const Solved known = solve(solver, share, times(a, exact), exact);
    CHECK((known.converged() && known.iterations == 0 && known.x == exact));
  }
}

TEST_CASE("systems that one step solves meet no 0/0") {
  for (const Method method : kMethods) {
    CHECK(solve(tridiagonal(5, 0, 1, 0), sines(5), with(method, Precond::none)).iterations == 1);
    CHECK(solve(from_dense({{4}}), {2}, with(method)).x == Vector{0.5});
    const Solved diagonal =
        solve(from_dense({{2, 0, 0}, {0, 4, 0}, {0, 0, 8}}), {2, 2, 2}, with(method));
    CHECK(diagonal.iterations == 1);
    CHECK(relative_error(diagonal.x, {1, 0.5, 0.25}) < 1e-15);
  }
}

TEST_CASE("the scale of b changes nothing but the scale of x") {
  const Sparse a = grid(7);
  const Vector b = sines(a.size());
  const Share share(a);
  for (const Method method : kMethods) {
    Solver solver(team(), share.rows(), with(method));
    solver.set_option("remember", "0");
    const Solved plain = solve(solver, share, b);
    for (const double factor : {1e-20, 1e20, 1e-200, 1e200}) {
      const Solved other = solve(solver, share, scaled(b, factor));
      CHECK(other.converged());
      CHECK(other.iterations == plain.iterations);
      CHECK(relative_error(scaled(other.x, 1 / factor), plain.x) < 1e-9);
    }
  }
}

TEST_CASE("the absolute tolerance counts where it is the larger") {
  const Sparse a = grid(10);
  const Share share(a);
  Solver solver(team(), share.rows(), with(Method::cg));
  const Solved loose = solve(solver, share, Vector(100, 1e3), {}, Tolerances{.rtol = 0, .atol = 1});
  CHECK(loose.converged());
  CHECK(loose.relative_residual <= 1e-4);
  CHECK(loose.relative_residual > 1e-6);
}

TEST_CASE("BiCGStab starts afresh after a breakdown") {
  const Sparse a = from_dense({{1, 0, 0}, {-1, 2, -1}, {0, -1, 2}});
  const Solved solved = solve(a, {1, 0, 0}, with(Method::bicgstab, Precond::none));
  CHECK(solved.converged());
  CHECK(relative_error(solved.x, {1, 2.0 / 3, 1.0 / 3}) < 1e-12);
  CHECK(
      solve(from_dense({{0, 1}, {-1, 0}}), {1, 0}, with(Method::bicgstab, Precond::none)).status ==
      Status::breakdown);
}

TEST_CASE("a tolerance beyond double precision stagnates, at a good x") {
  const Sparse a = grid(8);
  for (const Method method : kMethods) {
    SolverOptions options = with(method);
    options.tolerances.rtol = 1e-20;
    const Solved solved = solve(a, sines(a.size()), options);
    CHECK(solved.status == Status::stagnated);
    CHECK(solved.relative_residual < 1e-14);
    CHECK(warns_of(solved, "--rtol"));
  }
}

TEST_CASE("CG tells an indefinite matrix from a negative definite one") {
  const Sparse mixed = tridiagonal(30, -1, 1, -1);
  for (const Method method : {Method::cg, Method::pipecg}) {
    const Solved solved = solve(mixed, Vector(30, 1), with(method));
    CHECK(solved.status == Status::indefinite);
    CHECK(all_finite(solved.x));
    CHECK(solve(scaled(grid(6), -1), sines(36), with(method)).converged());
  }
  CHECK(solve(mixed, Vector(30, 1), with(Method::minres)).converged());
  CHECK(solve(scaled(grid(6), -1), sines(36), with(Method::minres, Precond::ilu)).converged());
}

TEST_CASE("a singular system is solved if it can be, and explained if not") {
  const Sparse a = grid(8, 0, true);
  Vector off = times(a, sines(a.size()));
  for (double& value : off) value += 0.1;
  for (const Method method : kMethods) {
    CHECK(solve(a, times(a, sines(a.size())), with(method)).converged());

    const Solved inconsistent = solve(a, off, with(method));
    CHECK(inconsistent.status == Status::stagnated);
    CHECK(inconsistent.iterations < 200);
    CHECK(all_finite(inconsistent.x));
    CHECK(warns_of(inconsistent, "--nullspace constant"));

    SolverOptions options = with(method);
    options.null_space.constant = true;
    const Solved projected = solve(a, off, options, Vector(a.size(), 5));
    CHECK(projected.converged());
    CHECK(relative_residual(a, times(a, sines(a.size())), projected.x) <= 1.0001e-8);
    CHECK(std::fabs(std::accumulate(projected.x.begin(), projected.x.end(), 0.0)) < 1e-12);
    CHECK(projected.null_space_share == Approx(relative_residual(a, off, sines(a.size()))));
    CHECK(warns_of(projected, "null space"));
  }
}

TEST_CASE("a null space may be any basis") {
  Sparse a = grid(4, 0, true);
  for (const auto& row : grid(4, 0, true)) {
    a.emplace_back();
    for (const auto& [j, value] : row) a.back()[j + 16] = value;
  }
  Vector second_body(32);
  std::fill(second_body.begin() + 16, second_body.end(), 3);
  const Share share(a);
  Vector mine = share.of(second_body);
  const Solved solved = solve(a, sines(32), {.null_space = {true, 1, {mine.data()}}});
  CHECK(solved.converged());
  CHECK(std::fabs(std::accumulate(solved.x.begin(), solved.x.begin() + 16, 0.0)) < 1e-12);

  const Solved unreachable = solve(a, second_body, {.null_space = {true, 1, {mine.data()}}});
  CHECK((unreachable.converged() && unreachable.x == Vector(32)));
  CHECK(unreachable.null_space_share == Approx(1));

  std::ranges::fill(mine, 2);
  CHECK(contains(error_of([&] {
                   solve(a, sines(32), {.null_space = {true, 1, {mine.data()}}});
                 }),
                 "combination"));
}

TEST_CASE("CG is not stopped while its residual rests", "[long]") {
  SolverOptions options = with(Method::cg);
  options.tolerances.max_iterations = 1300;
  CHECK(solve(tridiagonal(2200, -1, 2, -1), Vector(2200, 1), options).converged());
}

TEST_CASE("a guess that would swamp x is dropped") {
  const Solved plain = solve(grid(6), scaled(sines(36), 1e-170), with(Method::cg));
  CHECK(solve(grid(6), scaled(sines(36), 1e-170), with(Method::cg), sines(36)).x == plain.x);
}

TEST_CASE("the three loop modes give the same bits", "[modes]") {
  const Sparse a = grid(8);
  const Share share(a);
  std::map<std::pair<Method, Precond>, Vector> first;
  for (const LoopMode mode : {LoopMode::while_node, LoopMode::replay, LoopMode::stream}) {
    if (on_gpu() && mode < team().info().loop) continue;
    TeamOptions options = team_options();
    options.loop = mode;
    const Team other(options);
    for (const Method method : kMethods) {
      for (const Precond precond : {Precond::jacobi, Precond::chebyshev}) {
        Solver solver(other, share.rows(), with(method, precond));
        const Solved solved = solve(solver, share, sines(64));
        CHECK(solved.loop == mode);
        CHECK(solved.x == first.try_emplace({method, precond}, solved.x).first->second);
      }
    }
  }
}

TEST_CASE("waves of either sign are solved, and a polynomial serves MINRES on them") {
  Sparse a = grid(24);
  for (std::int64_t i = 0; i < std::ssize(a); ++i) a[i][i] -= 0.35;
  a = scaled(a, GENERATE(1.0, -1.0));
  const Vector b(a.size(), 1);
  const Solved solved = solve(a, b, {.expected_solves = 1});
  CHECK(solved.converged());
  CHECK(solved.method != Method::cg);
  const Solved alone = solve(a, b, with(Method::minres, Precond::chebyshev));
  CHECK(alone.converged());
  CHECK(2 * alone.iterations < solve(a, b, with(Method::minres, Precond::jacobi)).iterations);
}

TEST_CASE("a reproducible solve has the bits of one worker's") {
  Sparse a = grid(14);
  for (int j = 1; j < 196; ++j) a[0][j] = a[j][0] -= 1e-3;  // A long row.
  const Vector b = sines(a.size());
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> columns;
  Vector values;
  for (const auto& row : a) {
    for (const auto& [j, value] : row) {
      columns.push_back(static_cast<std::int32_t>(j));
      values.push_back(value);
    }
    offsets.push_back(static_cast<std::int32_t>(columns.size()));
  }
  const Team alone(MPI_COMM_SELF, {.backend = team().info().backend, .devices = 1});
  for (const Method method : kMethods) {
    for (const Precond precond : {Precond::jacobi, Precond::chebyshev}) {
      SolverOptions options = with(method, precond);
      options.reproducible = true;
      Vector x(a.size());
      Solver(alone, Rows(196, offsets.data(), columns.data(), values.data()), options)
          .solve(b.data(), x.data());
      const Solved shared = solve(a, b, options);
      CHECK(shared.converged());
      CHECK(shared.x == x);
    }
  }
  CHECK(contains(error_of([&] { solve(a, b, {.precond = Precond::ilu, .reproducible = true}); }),
                 "partition"));
}

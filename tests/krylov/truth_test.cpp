// Success means a right x, however unlike the rows are.

#include <cmath>
#include <random>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

/// By elimination with no pivots, which suits a dominant diagonal, in long double.
Vector direct_solve(const Sparse& a, const Vector& b) {
  const auto n = std::ssize(a);
  std::vector<std::map<std::int64_t, long double>> u(n);
  std::vector<long double> y(b.begin(), b.end());
  for (std::int64_t i = 0; i < n; ++i) {
    u[i].insert(a[i].begin(), a[i].end());
    while (u[i].begin()->first < i) {
      const std::int64_t k = u[i].begin()->first;
      const long double factor = u[i][k] / u[k][k];
      for (const auto& [j, value] : u[k]) u[i][j] -= factor * value;
      y[i] -= factor * y[k];
      u[i].erase(k);
    }
  }
  for (std::int64_t i = n - 1; i >= 0; --i) {
    for (const auto& [j, value] : u[i]) y[i] -= j > i ? value * y[j] : 0;
    y[i] /= u[i][i];
  }
  return {y.begin(), y.end()};
}

enum class Boundary { penalty, identity, identity_beside_heavy_rows };

/// The first and the last `fixed` unknowns are held at values from 1 to 2.
struct Held {
  Held(Sparse free, int fixed, Boundary form, double weight, unsigned seed = 1)
      : a(std::move(free)), b(a.size()) {
    std::mt19937 random(seed);
    const auto draw = [&] { return 1 + static_cast<double>(random()) * 0x1p-32; };
    const double inner = form == Boundary::identity_beside_heavy_rows ? weight : 1;
    const auto n = std::ssize(a);
    for (std::int64_t i = 0; i < n; ++i) {
      if (i >= fixed && i < n - fixed) {
        a[i] = scaled(Sparse{a[i]}, inner)[0];
        b[i] = inner * draw() / static_cast<double>(n * n);
        continue;
      }
      if (form != Boundary::penalty) a[i].clear();
      a[i][i] += weight / inner;
      b[i] = weight / inner * draw();
    }
    exact = stale = direct_solve(a, b);
    for (std::int64_t i = fixed; i < n - fixed; ++i) stale[i] *= 1.05;
  }

  Sparse a;
  Vector b, exact;
  Vector stale;  ///< Right on the boundary alone.
};

Sparse rod(int n) { return tridiagonal(n, -1, 2, -1); }

}  // namespace

TEST_CASE("success means a right x for any weight of the boundary", "[truth]") {
  std::mt19937 random(13);
  for (int trial = 0; trial < 12; ++trial) {
    const double weight = std::pow(10, 2.5 * (trial + static_cast<double>(random()) * 0x1p-32));
    const auto form = static_cast<Boundary>(trial % 3);
    const Held held = trial % 2 == 0 ? Held(rod(60), 1, form, weight, trial)
                                     : Held(grid(8), 8, form, weight, trial);
    const Share share(held.a);
    for (const std::optional<Method> method : {std::optional<Method>(),
                                               {Method::cg},
                                               {Method::pipecg},
                                               {Method::bicgstab},
                                               {Method::gmres},
                                               {Method::minres}}) {
      INFO("weight " << weight << ", form " << trial % 3 << ", "
                     << (method ? to_string(*method) : "auto"));
      Solver solver(team(), share.rows(),
                    {.method = method, .tolerances = {.max_iterations = method ? 400 : 1000}});
      for (const Vector& guess : {Vector(), held.stale}) {
        const Solved solved = solve(solver, share, held.b, guess);
        if (!method || (form == Boundary::penalty && method != Method::gmres))
          CHECK(solved.converged());
        if (!solved.converged()) continue;
        CHECK(relative_error(solved.x, held.exact) < 1e-5);
        CHECK(scaled_residual(held.a, held.b, solved.x) <= 1.001e-7);
      }
    }
  }
}

TEST_CASE("a slow method's smooth residual does not leave x wrong", "[truth][long]") {
  const Held held(rod(300), 1, Boundary::identity, 1e3);
  const Solved solved = solve(held.a, held.b, {.method = Method::gmres}, held.stale);
  CHECK(solved.converged());
  CHECK(relative_error(solved.x, held.exact) < 5e-5);
}

TEST_CASE("heavy rows are no success at a low limit, nor under atol", "[truth]") {
  const Held held(rod(60), 1, Boundary::penalty, 1e12);
  for (const std::int64_t limit : {0, 1, 5}) {
    const SolverOptions options{.precond = Precond::jacobi,
                                .tolerances = {.max_iterations = limit}};
    const Solved solved = solve(held.a, held.b, options, held.stale);
    CHECK(solved.status == Status::max_iterations);
    CHECK(solved.relative_residual < 1e-8);
  }
  const Share share(held.a);
  Solver solver(team(), share.rows());
  for (const Tolerances tolerances : {Tolerances{.atol = 10}, {.rtol = 0, .atol = 1e-6}}) {
    const Solved solved = solve(solver, share, held.b, {}, tolerances);
    CHECK(solved.converged());
    CHECK(relative_error(solved.x, held.exact) < 1e-5);
  }
}

TEST_CASE("penalty rows do not hide an indefinite matrix", "[truth]") {
  Sparse a = tridiagonal(100, -1, 1.9, -1);
  a[0] = {{0, 1e30}};
  CHECK(relative_error(solve(a, times(a, sines(100))).x, sines(100)) < 1e-5);
}

TEST_CASE("a residual that is only rounding is a success, at once", "[truth]") {
  const Held held(grid(8), 8, Boundary::identity_beside_heavy_rows, 2e11);
  Vector b = held.b;
  std::fill(b.begin() + 8, b.end() - 8, 0);
  const Share share(held.a);
  Solver solver(team(), share.rows(), {.precond = Precond::jacobi});
  const Solved solved = solve(solver, share, b);
  CHECK(solved.status == Status::rounding_limit);
  CHECK((solved.converged() && solved.attempts.size() == 1 && solved.warnings.empty()));
  CHECK(solved.iterations < 100);
  CHECK(relative_error(solved.x, direct_solve(held.a, b)) < 1e-13);

  const Solved again = solve(solver, share, b, solved.x);
  CHECK((again.status == Status::rounding_limit && again.x == solved.x));
}

TEST_CASE("ties are a success only while rounding leaves x right", "[truth]") {
  Vector b(40);
  b.front() = 1, b.back() = 2;
  Vector exact(40);  // Rows 10 to 30 are bridged, which leaves a rod of 21 links.
  for (int i = 0; i < 40; ++i) exact[i] = 1 + (std::min(i, 10) + std::max(i - 30, 0) + 1) / 21.0;
  for (const double weight : {1e6, 1e8, 1e9, 1e12, 1e14, 1e16}) {
    Sparse a = rod(40);
    a[10][10] += weight, a[30][30] += weight, a[10][30] = a[30][10] = -weight;
    const Share share(a);
    for (const Precond precond : {Precond::jacobi, Precond::amg}) {
      CAPTURE(weight, to_string(precond));
      Solver solver(team(), share.rows(),
                    {.precond = precond, .tolerances = {.max_iterations = 1000}});
      const Solved solved = solve(solver, share, b);
      if (weight <= 1e9) CHECK(solved.converged());
      if (solved.converged()) CHECK(relative_error(solved.x, exact) < 1e-4);
    }
  }
}

TEST_CASE("a huge x of a singular system is no success", "[truth]") {
  // A stiff body that floats, under a load, beside a rod that is held.
  Sparse a = scaled(grid(3, 0, true), 1e10);
  for (const auto& row : rod(5)) {
    a.emplace_back();
    for (const auto& [j, value] : row) a.back()[j + 9] = value;
  }
  Vector guess{0, 0, 0, 0, 0, 0, 0, 0, 0, 2.5, 4, 4.5, 4, 2.5};
  const Share share(a);
  Solver solver(team(), share.rows(), {.tolerances = {.max_iterations = 200}});
  for (const double offset : {0.0, 1e6, 1e7, 1e12}) {
    std::fill_n(guess.begin(), 9, offset);
    CHECK(!solve(solver, share, Vector(14, 1), guess).converged());
  }
}

// Reproducible sums take the team's way on one worker too.
TEST_CASE("CG's foreseen residual is the true one, or a bound where it leaps", "[truth]") {
  const SolverOptions options{
      .method = Method::cg, .precond = Precond::amg, .reproducible = true, .history = true};
  const Solved steady = solve(grid(40), sines(1600), options);
  REQUIRE(steady.converged());
  REQUIRE(std::fabs(steady.history.back() / steady.relative_residual - 1) < 1e-4);

  const Solved exact = solve(grid(8), sines(64), options);
  REQUIRE(exact.converged());
  REQUIRE(exact.iterations == 1);
  REQUIRE(exact.history.back() >= exact.relative_residual);
  REQUIRE(exact.history.back() < 1e-6);
}

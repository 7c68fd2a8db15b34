// Solves with the transpose, on the set-up of A.

#include <cmath>
#include <numeric>

#include "precond/direct/analysis.hpp"
#include "rondo/runtime/buffer.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"
#include "team_of_groups.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

using Keys = std::vector<std::pair<std::string, std::string>>;

SolverOptions options_with(const Keys& keys) {
  SolverOptions options{.remember = 0};
  for (const auto& [key, value] : keys) options.set(key, value);
  return options;
}

Solved transposed(Solver& solver, const Share& share, const Vector& b, const Vector& guess = {}) {
  Vector x = guess.empty() ? Vector(share.count) : share.of(guess);
  const Report report = solver.solve_transposed(share.of(b).data(), x.data());
  return {report, gather(x)};
}

/// It checks the report against the transpose's own residuals.
Solved checked_transposed(Solver& solver, const Sparse& a, const Vector& guess = {}) {
  const Sparse t = transpose_of(a);
  const Vector b = times(t, sines(a.size()));
  Solved solved = transposed(solver, Share(a), b, guess);
  CHECK(solved.transposed);
  CHECK(solved.status == Status::converged);
  CHECK(solved.relative_residual <= 1e-8);
  const auto near = [](double value) { return Approx(value).epsilon(1e-3).margin(1e-13); };
  CHECK(solved.relative_residual == near(relative_residual(t, b, solved.x)));
  CHECK(solved.scaled_residual == near(scaled_residual(t, b, solved.x)));
  return solved;
}

double dot_of(const Vector& u, const Vector& v) {
  return std::inner_product(u.begin(), u.end(), v.begin(), 0.0);
}

/// Its pattern is not symmetric either.
Sparse windy(int side, double wind) {
  Sparse a = grid(side, wind);
  for (int i = 0; i + 2 * side < side * side; i += 3) {
    a[i][i + 2 * side] = -0.1;
    a[i][i] += 0.1;
  }
  return a;
}

std::vector<Keys> trees_that_share() {
  const auto amg = [](Keys keys) {
    keys.insert(keys.begin(), {{"precond", "amg"}, {"precond.coarse-rows", "12"}});
    return keys;
  };
  std::vector<Keys> trees{
      {{"precond", "none"}},
      {{"precond", "jacobi"}},
      {{"precond", "l1-jacobi"}},
      {{"precond", "chebyshev"}},
      {{"precond", "dense"}},
      {{"precond", "cpr"}, {"block-size", "2"}, {"precond.relaxation", "jacobi"}},
      amg({}),
      amg({{"precond.coarse-rows", "500"}}),
      amg({{"precond.coarsening", "aggregation"}}),
      amg({{"precond.coarsening", "aggregation"}, {"precond.precision", "double"}}),
      amg({{"precond.smoother", "jacobi"}}),
      amg({{"precond.coarse", "chebyshev"}})};
  if (!detail::has_direct()) return trees;
  trees.push_back({{"precond", "direct"}});
  trees.push_back(amg({{"precond.coarse", "direct"}}));
  return trees;
}

const std::vector<Keys> kTreesWithOwnParts{{{"precond", "ilu"}},
                                           {{"precond", "dilu"}},
                                           {{"precond", "block-jacobi"}, {"block-size", "2"}},
                                           {{"precond", "fields"}, {"block-size", "2"}},
                                           {{"precond", "cpr"}, {"block-size", "2"}},
                                           {{"precond", "bicgstab"}},
                                           {{"precond", "amg"}, {"precond.smoother", "dilu"}}};

}  // namespace

TEST_CASE("a part that shares its set-up gives its exact transpose", "[transpose]") {
  const Sparse first = windy(14, 2);
  const Sparse next = windy(14, 3);
  const Share share(first);
  const Vector u = sines(first.size());
  const Vector v(u.rbegin(), u.rend());
  for (const char* const refresh : {"values", "keep"}) {
    for (const Keys& keys : trees_that_share()) {
      CAPTURE(refresh, keys.front().second, keys.back().first, keys.back().second);
      // One step of Richardson's iteration from zero is the preconditioner.
      SolverOptions options = options_with(keys);
      options.set("method", "richardson");
      options.set("refresh", refresh);
      options.tolerances = {.max_iterations = 1, .fixed_iterations = true};
      Solver solver(team(), share.rows(), options);
      for (const Sparse* const a : {&first, &next}) {
        if (a == &next) solver.update_values(Share(next).values.data());
        const Vector of_u = transposed(solver, share, u).x;
        const Vector of_v = solve(solver, share, v).x;
        const double size = std::sqrt(dot_of(u, u) * dot_of(of_v, of_v));
        CHECK(size > 0);
        CHECK(std::fabs(dot_of(u, of_v) - dot_of(of_u, v)) < 1e-6 * size);
      }
      CHECK(solver.memory().set_ups == 1);
      CHECK(!solver.memory().has_transposed_parts);
    }
  }
}

TEST_CASE("every part does about as well as on an explicit transpose", "[transpose]") {
  const Sparse a = windy(14, 2);
  const Sparse t = transpose_of(a);
  std::vector<Keys> trees = trees_that_share();
  trees.insert(trees.end(), kTreesWithOwnParts.begin(), kTreesWithOwnParts.end());
  for (const Keys& keys : trees) {
    CAPTURE(keys.front().second, keys.back().first, keys.back().second);
    SolverOptions options = options_with(keys);
    options.method = Method::gmres;
    Solver solver(team(), Share(a).rows(), options);
    const Solved ours = checked_transposed(solver, a);
    const Solved theirs = solve(t, times(t, sines(a.size())), options);
    CHECK(relative_error(ours.x, theirs.x) < 1e-6);
    CHECK(ours.iterations <= theirs.iterations * 3 / 2 + 2);
  }
}

TEST_CASE("every method solves with the transpose, and u.(A\\v) = (A'\\u).v", "[transpose]") {
  const std::string method =
      GENERATE("auto", "cg", "pipecg", "minres", "bicgstab", "gmres", "richardson");
  const bool needs_symmetry = method.ends_with("cg") || method == "minres";
  const Sparse a = needs_symmetry ? grid(13) : windy(13, 2);
  const Share share(a);
  Solver solver(team(), share.rows(), options_with({{"method", method}, {"precond", "amg"}}));
  const Vector u = sines(a.size());
  const Vector v(a.size(), 1);
  const Solved plain = solve(solver, share, v);
  const Solved adjoint = transposed(solver, share, u);
  CHECK((plain.converged() && adjoint.converged() && !plain.transposed && adjoint.transposed));
  CHECK(dot_of(u, plain.x) == Approx(dot_of(adjoint.x, v)).epsilon(1e-5));
  CHECK(adjoint.reused == Reused::everything);
  CHECK(solve(solver, share, v).x == plain.x);
  if (needs_symmetry) CHECK(adjoint.peak_bytes == plain.peak_bytes);
  if (needs_symmetry) CHECK(solve(solver, share, u).x == adjoint.x);
  CHECK(transposed(solver, share, u).seconds.setup == 0);
}

TEST_CASE("a resumed solver transposes as the old one would", "[transpose]") {
  const Keys keys =
      GENERATE(Keys{{"precond", "amg"}}, kTreesWithOwnParts[4], kTreesWithOwnParts[6]);
  const SolverOptions options = options_with(keys);
  const Team groups = team_of_groups(2);
  Solver solver(groups, Share(windy(14, 2)).rows(), options);
  Sparse at_set_up = windy(14, 2);
  CHECK(solve(solver, Share(at_set_up), sines(196)).converged());
  for (const double wind : {2.2, 2.4, 2.6}) {
    const Sparse a = windy(14, wind);
    const int set_ups = solver.memory().set_ups;
    solver.update_values(Share(a).values.data());
    checked_transposed(solver, a);
    const bool is_renewed = solver.memory().set_ups > set_ups;
    CHECK(is_renewed == (wind == 2.2 && keys.size() > 1));
    if (is_renewed) at_set_up = a;

    Solver resumed(groups, Share(at_set_up).rows(), options);
    resumed.resume(solver.memory(), {Share(a).values.data()});
    CHECK(checked_transposed(resumed, a).x == checked_transposed(solver, a).x);
  }
}

TEST_CASE("auto moves on in a transposed solve, and keeps the winner", "[transpose]") {
  const Sparse a = tridiagonal(1000, -30, 1, 30);
  Solver solver(team(), Share(a).rows(), {.expected_solves = 1});
  const Solved first = transposed(solver, Share(a), Vector(a.size(), 1));
  CHECK(first.converged());
  CHECK(relative_residual(transpose_of(a), Vector(a.size(), 1), first.x) <= 1.01e-8);
  CHECK(first.attempts.size() > 1);
  const Solved plain = solve(solver, Share(a), sines(a.size()));
  CHECK(plain.converged());
  CHECK(plain.attempts.front().preconditioner == first.preconditioner);
}

TEST_CASE("negated rows are columns of the transpose", "[transpose]") {
  Sparse a =
      grid(13, GENERATE(0, 2));  // Without wind, it is symmetric once they are negated again.
  for (auto& entry : a[40]) entry.second *= -1;
  a[7] = {{7, -3}};
  Solver solver(team(), Share(a).rows(), {.precond = Precond::amg});
  CHECK(relative_error(checked_transposed(solver, a).x, sines(a.size())) < 1e-6);
  CHECK(checked_transposed(solver, a, sines(a.size())).iterations == 0);
  a[7][7] = 3;
  solver.update_values(Share(a).values.data());
  checked_transposed(solver, a);
}

TEST_CASE("uneven rows are transposed with a method as the smoother", "[transpose]") {
  Sparse a = grid(13, 1);
  for (std::size_t row = 0; row < a.size(); row += 3)
    for (auto& entry : a[row]) entry.second *= 1e4;
  Solver solver(team(), Share(a).rows(),
                options_with({{"precond", "amg"}, {"precond.smoother", "bicgstab"}}));
  checked_transposed(solver, a);
}

TEST_CASE("an empty column is an empty row of the transpose", "[transpose]") {
  const bool has_empty_row = GENERATE(true, false);
  Sparse a = windy(9, 2);
  for (auto& row : a) row.erase(30);
  if (has_empty_row) a[30].clear();
  Solver solver(team(), Share(a).rows());
  const Vector guess(a.size(), 0.25);
  CHECK(checked_transposed(solver, a, guess).x[30] == 0.25);
  solver.update_values(Share(scaled(a, 2)).values.data());
  CHECK(checked_transposed(solver, scaled(a, 2), guess).x[30] == 0.25);
  CHECK(contains(error_of([&] { transposed(solver, Share(a), guess); }),
                 "row 31 (counted from 1) of the transpose has no nonzero"));
}

TEST_CASE("an empty row's column is an equation of the transpose", "[transpose]") {
  Sparse a = windy(9, 2);
  for (auto& entry : a[30]) entry.second = 0;
  Solver solver(team(), Share(windy(9, 2)).rows(),
                {.method = Method::gmres, .precond = Precond::ilu});
  checked_transposed(solver, windy(9, 2));
  solver.update_values(Share(a).values.data());
  checked_transposed(solver, a);
  const Solved impossible = transposed(solver, Share(a), Vector(a.size(), 1));
  CHECK(!impossible.converged());
}

TEST_CASE("a part that fails on the transpose leaves the solver good", "[transpose]") {
  Sparse a = windy(9, 2);
  a[30].clear();
  const Vector b = times(a, sines(a.size()));
  Solver solver(team(), Share(a).rows(), {.precond = Precond::block_jacobi});
  CHECK(contains(error_of([&] { transposed(solver, Share(a), b); }), "row 31"));
  CHECK(solve(solver, Share(a), b).converged());
  CHECK(solver.memory().set_ups == 1);

  Solver automatic(team(), Share(a).rows(), {.reproducible = true});  // One worker's prices.
  CHECK(warns_of(checked_transposed(automatic, a), "could not try"));
  CHECK(solve(automatic, Share(a), b).converged());
}

TEST_CASE("a declared null space is taken out of a transposed solve's b", "[transpose]") {
  const Sparse a = grid(13, 0.5, true);
  const Sparse t = transpose_of(a);
  const Vector in_range = times(t, sines(a.size()));
  Vector b = in_range;
  for (double& entry : b) entry += 0.5;
  Solver solver(team(), Share(a).rows(), {.null_space = {.constant = true}});
  const Solved solved = transposed(solver, Share(a), b);
  CHECK(solved.converged());
  CHECK(solved.null_space_share == Approx(0.5 * 13 / std::sqrt(dot_of(b, b))));
  CHECK(relative_residual(t, in_range, solved.x) <= 1.01e-8);
}

TEST_CASE("a transposed solve repeats on any team, if asked to", "[transpose]") {
  const Sparse a = windy(20, 2);
  const SolverOptions options{.precond = Precond::amg, .reproducible = true};
  Solver ours(team(), Share(a).rows(), options);
  Solver alone(team_of_groups(1), Share(a).rows(), options);
  CHECK(checked_transposed(ours, a).x == checked_transposed(alone, a).x);
}

TEST_CASE("a user's functions need their transposes", "[transpose]") {
  // Each worker's rows of the identity, turned by one place.
  constexpr std::size_t kRows = 5;
  const auto turn = [](std::size_t by) {
    return [by](Worker& worker, View<const double> x, View<double> y) {
      worker.queue().copy(y.subview(by, kRows - by), x.subview(0, kRows - by));
      worker.queue().copy(y.subview(0, by), x.subview(kRows - by, by));
    };
  };
  const Function whole{turn(1), false, turn(kRows - 1)};
  const Function half{turn(1)};
  const std::size_t here = team().local_workers();
  const Vector b{1, 2, 3, 4, 5};
  const auto solved_by = [&](const Function& a, const Function& m) {
    Solver solver(team(), MatrixFree{std::vector<std::int64_t>(here, kRows), a},
                  {.preconditioner = m});
    std::vector<Vector> x(here, Vector(kRows));
    std::vector<double*> xs;
    xs.reserve(x.size());
    for (Vector& one : x) xs.push_back(one.data());
    const Report report = solver.solve_transposed(std::vector(here, b.data()), xs);
    CHECK(report.converged());
    return x.back();
  };
  CHECK(relative_error(solved_by(whole, {}), {5, 1, 2, 3, 4}) < 1e-7);
  CHECK(relative_error(solved_by(whole, whole), {5, 1, 2, 3, 4}) < 1e-7);
  CHECK(contains(error_of([&] { solved_by(half, {}); }), "transpose of your operator"));
  CHECK(contains(error_of([&] { solved_by(whole, half); }), "transpose of your preconditioner"));
}

TEST_CASE("ranks must agree on the transpose", "[transpose]") {
  if (team().info().ranks == 1) return;
  const Sparse a = windy(5, 2);
  Solver solver(team(), Share(a).rows());
  const Tolerances mine{.transpose = team().rank() == 0};
  CHECK(contains(error_of([&] { solve(solver, Share(a), sines(25), {}, mine); }), "transpose"));
  checked_transposed(solver, a);
}

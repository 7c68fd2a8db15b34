#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "precond/ilu/matching.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

TEST_CASE("every preconditioner works under every method, and helps") {
  const Sparse a = grid(12);
  const Vector b = sines(a.size());
  for (const Method method :
       {Method::cg, Method::pipecg, Method::bicgstab, Method::gmres, Method::minres}) {
    const Solved plain = solve(a, b, {.method = method, .precond = Precond::none});
    for (const Precond precond : {Precond::block_jacobi, Precond::chebyshev, Precond::ilu}) {
      INFO(to_string(method) << " with " << to_string(precond));
      const Solved solved = solve(a, b, {.method = method, .precond = precond, .block_size = 6});
      CHECK(solved.converged());
      CHECK(solved.preconditioner == precond);
      CHECK(solved.iterations < plain.iterations);
    }
  }
}

TEST_CASE("a zero diagonal is named, and the solver's own choice gets round it") {
  Sparse a = tridiagonal(20, -1, 4, -1);
  GENERATE(true, false) ? static_cast<void>(a[12].erase(12)) : static_cast<void>(a[12][12] = 0);
  for (const Precond precond : {Precond::jacobi, Precond::chebyshev, Precond::block_jacobi}) {
    CHECK(contains(error_of([&] { solve(a, sines(20), {.precond = precond}); }), "row 13 "));
  }
  CHECK(solve(a, sines(20)).converged());
}

TEST_CASE("block Jacobi inverts its blocks, with pivoting, wherever they are cut") {
  const int nodes = GENERATE(1, 7);
  Sparse a(3 * nodes);
  for (int i = 0; i < 3 * nodes; i += 3) {
    a[i] = {{i + 1, 2}, {i + 2, 1}};
    a[i + 1] = {{i, 3 + i}, {i + 2, -1}};
    a[i + 2] = {{i, 1}, {i + 1, 5}};
  }
  const SolverOptions options{
      .method = Method::gmres, .precond = Precond::block_jacobi, .block_size = 3};
  CHECK(solve(a, sines(a.size()), options).iterations == 1);
  CHECK(contains(error_of([&] { solve(grid(2), sines(4), options); }), "does not divide"));
}

TEST_CASE("Chebyshev's estimate survives a multiple of the identity, and a negative matrix") {
  const SolverOptions options{.method = Method::cg, .precond = Precond::chebyshev};
  const Solved solved = solve(tridiagonal(3, 0, 2, 0), {2, 4, 6}, options);
  CHECK(solved.iterations == 1);
  CHECK(relative_error(solved.x, {1, 2, 3}) < 1e-14);
  CHECK(solve(scaled(grid(6), -1), sines(36), options).converged());
}

TEST_CASE("ILU(0) is exact where there is no fill") {
  const Sparse a = tridiagonal(300, -1, 2.5, -1.4);
  const Solved solved = solve(a, sines(300), {.method = Method::gmres, .precond = Precond::ilu});
  CHECK(solved.converged());
  CHECK(solved.iterations <= 2 * team().info().workers - 1);  // Each cut adds rank 2.
}

TEST_CASE("ILU follows new values of another scale") {
  const SolverOptions options{.method = Method::gmres, .precond = Precond::ilu, .remember = 0};
  const Share share(grid(12, 1));
  Solver solver(team(), share.rows(), options);
  const Solved first = solve(solver, share, sines(144));
  for (const double factor : {1e9, 1e-13}) {
    solver.update_values(scaled(share.values, factor).data());
    CHECK(solve(solver, share, sines(144)).iterations == first.iterations);
  }
}

TEST_CASE("ILU stays definite where its pivots would not") {
  // Kershaw's matrix (1978).
  const Sparse a = from_dense({{3, -2, 0, 2}, {-2, 3, -2, 0}, {0, -2, 3, -2}, {2, 0, -2, 3}});
  CHECK(solve(a, sines(4), {.method = Method::cg, .precond = Precond::ilu}).converged());
}

TEST_CASE("ILU finds a diagonal that is permuted and badly scaled") {
  const Sparse plain = tridiagonal(60, -1, 8, -1);
  Sparse a(60);
  for (int i = 0; i < 60; ++i) {
    for (const auto& [j, value] : plain[i])
      a[i][(j * 7 + 3) % 60] = value * std::pow(10.0, j % 9 - 4);
  }
  const Solved solved = solve(a, sines(60), {.method = Method::gmres, .precond = Precond::ilu});
  CHECK(solved.converged());
  CHECK(solved.iterations <= 2 * team().info().workers - 1);
}

TEST_CASE("the matching has the largest product") {
  constexpr int kSize = 6;
  std::mt19937 random(7);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<Vector> dense(kSize, Vector(kSize));
    detail::HostCsr a;
    for (Vector& row : dense) {
      for (int j = 0; j < kSize; ++j) {
        if (random() % 2 == 0) continue;
        a.columns.push_back(j);
        a.values.push_back(row[j] =
                               std::ldexp(static_cast<double>(random() % 19) - 9, random() % 8));
      }
      a.end_row();
    }
    const auto product = [&](const std::vector<int>& columns) {
      double total = 1;
      for (int i = 0; i < kSize; ++i) total *= std::fabs(dense[i][columns[i]]);
      return total;
    };
    std::vector<int> columns(kSize);
    std::iota(columns.begin(), columns.end(), 0);
    double best = 0;
    do {
      best = std::max(best, product(columns));
    } while (std::ranges::next_permutation(columns).found);
    const std::vector<int> matched = detail::match_large_entries(a);
    REQUIRE(std::ranges::is_permutation(matched, columns));
    CHECK(product(matched) == best);
  }
}

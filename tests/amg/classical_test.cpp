// Classical coarsening, on the matrices that aggregation serves badly.

#include <cmath>
#include <numbers>

#include "sparse/hash.hpp"
#include "support/catch.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

namespace rondo::test {
namespace {

/// Bilinear elements for conduction along one direction, and a thousand times less across it.
Sparse fibres(int n, double angle) {
  const double c = std::cos(angle);
  const double s = std::sin(angle);
  const auto stiffness = [](int step) { return step == 0 ? 2.0 : -1.0; };
  const auto mass = [](int step) { return step == 0 ? 4.0 / 6 : 1.0 / 6; };
  Sparse a(std::size_t{1} * n * n);
  for (int i = 0; i < n * n; ++i) {
    for (int k = 0; k < 9; ++k) {
      const int dx = k % 3 - 1;
      const int dy = k / 3 - 1;
      if (std::min(i % n + dx, i / n + dy) < 0 || std::max(i % n + dx, i / n + dy) >= n) continue;
      a[i][i + dx + n * dy] = (c * c + 1e-3) * stiffness(dx) * mass(dy) +
                              (s * s + 1e-3) * mass(dx) * stiffness(dy) - c * s * dx * dy / 2;
    }
  }
  return a;
}

/// Upwinded transport in a vortex, which only diffusion at the walls drains.
Sparse vortex(int n, double diffusion) {
  const auto stream = [&](int x, int y) {
    return std::sin(std::numbers::pi * x / n) * std::sin(std::numbers::pi * y / n);
  };
  Sparse a(std::size_t{1} * n * n);
  for (int i = 0; i < n * n; ++i) {
    const int x = i % n;
    const int y = i / n;
    const auto face = [&](int dx, int dy, double inflow) {
      const double weight = diffusion + std::max(inflow, 0.0);
      a[i][i] += weight;
      if (std::min(x + dx, y + dy) >= 0 && std::max(x + dx, y + dy) < n)
        a[i][i + dx + n * dy] = -weight;
    };
    face(-1, 0, stream(x, y + 1) - stream(x, y));
    face(1, 0, stream(x + 1, y) - stream(x + 1, y + 1));
    face(0, -1, stream(x, y) - stream(x + 1, y));
    face(0, 1, stream(x + 1, y + 1) - stream(x, y + 1));
  }
  return a;
}

/// Each node links to three earlier ones, and mostly to the first few.
Sparse scale_free(int n) {
  Sparse a(n);
  a[n / 2][n / 2] = 1;
  for (std::int64_t link = 3; link < std::int64_t{3} * n; ++link) {
    const std::int64_t i = link / 3;
    const auto j =
        static_cast<std::int64_t>(static_cast<double>(i) * std::pow(detail::uniform(link), 3));
    const double weight = std::exp(4 * detail::uniform(~link));
    for (const auto& [from, to] : {std::pair(i, j), {j, i}}) {
      a[from][from] += weight;
      a[from][to] -= weight;
    }
  }
  return a;
}

/// A stream function and its vorticity, which a wall's rows tie to it by far more than their
/// diagonal.
Sparse stream_and_vorticity(int n) {
  const Sparse laplacian = grid(n);
  Sparse a(2 * laplacian.size());
  for (std::int64_t i = 0; i < std::ssize(laplacian); ++i) {
    for (const auto& [j, value] : laplacian[i]) {
      a[2 * i][2 * j] = value;
      if (i >= n) a[2 * i + 1][2 * j + 1] = value;
    }
    a[2 * i][2 * i + 1] = -1.0 / (n * n);
    if (i < n) a[2 * i + 1] = {{2 * i, 2.0 * n}, {2 * i + 1, 1.0}};
  }
  return a;
}

Solved expect_classical(const Sparse& a, std::int64_t most_iterations, int block_size = 1) {
  Solved solved =
      solve(a, times(a, sines(a.size())), {.precond = Precond::amg, .block_size = block_size});
  REQUIRE(solved.converged());
  REQUIRE(solved.attempts.size() == 1);
  REQUIRE(solved.solver.at("precond.coarsening") == "classical");
  REQUIRE(solved.iterations <= most_iterations);
  return solved;
}

}  // namespace

TEST_CASE("an anisotropy need not follow the mesh", "[classical]") {
  expect_classical(fibres(64, GENERATE(0.0, 0.5, 2.0)), 20);
}

TEST_CASE("a flow may go round in circles", "[classical]") {
  expect_classical(vortex(64, GENERATE(1e-2, 1e-6)), 15);
}

TEST_CASE("hubs leave the complexity bounded", "[classical]") {
  const Sparse a = scale_free(12000);
  REQUIRE(expect_classical(a, 20).amg->operator_complexity < 2.5);
  const Solved aggregated =
      solve(a, sines(a.size()),
            {.precond = Precond::amg, .tree = {{"precond.coarsening", "aggregation"}}});
  REQUIRE(aggregated.converged());
  REQUIRE(aggregated.amg->operator_complexity < 3.5);
}

TEST_CASE("rows with a feeble diagonal get a smoother that relaxes them", "[classical]") {
  const Solved solved = expect_classical(stream_and_vorticity(40), 15, 2);
  REQUIRE(solved.solver.at("precond.smoother.type") == "dilu");
}

TEST_CASE("classical transfers follow new values", "[classical]") {
  const bool has_hubs = GENERATE(false, true);
  const Sparse first = has_hubs ? scale_free(6000) : vortex(48, 1e-3);
  const Sparse second = scaled(has_hubs ? first : vortex(48, 3e-3), -7);
  const Share share(first);
  Solver solver(team(), share.rows(), {.precond = Precond::amg, .refresh = Refresh::values});
  solver.update_values(Share(second).values.data());
  const Vector b = times(second, sines(first.size()));
  const Solved followed = solve(solver, share, b);
  REQUIRE(followed.reused != Reused::everything);
  REQUIRE(relative_residual(second, b, followed.x) <= 1e-8);
  REQUIRE(followed.iterations <= solve(second, b, {.precond = Precond::amg}).iterations + 3);
}

}  // namespace rondo::test

// The resident CG, against the one of three kernels.

#include <array>
#include <random>

#include "support/catch.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

/// Definite, with `links` random couplings from each of the first `hubs` rows.
Sparse network(int n, int hubs, int links) {
  std::mt19937 random(n);
  Sparse a = tridiagonal(n, -1, 2.1, -1);
  for (int i = 0; i < hubs; ++i) {
    for (int k = 0; k < links; ++k) {
      const auto j = static_cast<int>(random() % n);
      const double weight = 1.0 + static_cast<double>(random() % 7);
      a[i][j] -= weight;
      a[j][i] -= weight;
      a[i][i] += weight;
      a[j][j] += weight;
    }
  }
  return a;
}

Solved in_loop(LoopMode loop, const Sparse& a, const SolverOptions& options) {
  TeamOptions asked = team_options();
  asked.loop = loop;
  const Share share(a);
  Solver solver(Team(asked), share.rows(), options);
  return solve(solver, share, sines(a.size()));
}

bool can_reside() { return on_gpu() && team().info().workers == 1; }

}  // namespace

TEST_CASE("the resident loop has the iterates of the others", "[.][gpu][resident]") {
  if (!can_reside()) return skip("it needs one worker, on a GPU");
  // One block; several; many lanes; one that outgrows its shared memory; several rows a thread.
  const auto [n, hubs, links] =
      GENERATE(std::array{50, 0, 0}, std::array{3001, 3001, 2}, std::array{700, 3, 400},
               std::array{9000, 250, 250}, std::array{140001, 1000, 1});
  const Sparse a = network(n, hubs, links);
  const SolverOptions options{.method = Method::cg,
                              .precond = n == 3001 ? Precond::none : Precond::jacobi,
                              .tolerances = {.max_iterations = 9},
                              .history = true};
  CAPTURE(n);
  const Solved resident = in_loop(LoopMode::resident, a, options);
  const Solved oracle = in_loop(LoopMode::stream, a, options);
  REQUIRE(resident.loop == LoopMode::resident);
  CHECK(resident.iterations == oracle.iterations);
  CHECK(relative_error(resident.history, oracle.history) < 1e-12);
  CHECK(relative_error(resident.x, oracle.x) < 1e-12);
  CHECK(in_loop(LoopMode::resident, a, options).x == resident.x);
}

TEST_CASE("a resident loop that cannot be had gives way, and says so", "[resident]") {
  const SolverOptions options =
      GENERATE(SolverOptions{.method = Method::minres}, SolverOptions{.reproducible = true});
  const Solved solved = in_loop(LoopMode::resident, grid(9), options);
  CHECK(solved.converged());
  CHECK(solved.loop != LoopMode::resident);
  CHECK(warns_of(solved, "resident"));
}

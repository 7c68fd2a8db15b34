// Several right-hand sides at once.

#include <cmath>
#include <random>

#include "runtime/stream.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"
#include "team_of_groups.hpp"

using namespace rondo;
using namespace rondo::test;

namespace together {
namespace {

using Keys = std::vector<std::pair<std::string, std::string>>;
using Vectors = std::vector<Vector>;

SolverOptions with(const Keys& keys) {
  SolverOptions options;
  for (const auto& [key, value] : keys) options.set(key, value);
  return options;
}

Keys amg(Keys keys = {}) {
  keys.insert(keys.begin(), {{"precond", "amg"}, {"precond.coarse-rows", "12"}});
  return keys;
}

/// In the range of A.
Vectors loads(const Sparse& a, int count) {
  std::mt19937 random(count);
  Vectors all;
  for (int k = 0; k < count; ++k) {
    Vector x(a.size());
    for (double& value : x) value = std::uniform_real_distribution(-1.0, 1.0)(random);
    all.push_back(times(a, x));
  }
  return all;
}

Vector block_of(const Share& share, const Vectors& columns) {
  Vector block;
  for (const Vector& column : columns) std::ranges::copy(share.of(column), back_inserter(block));
  return block;
}

std::vector<Solved> solve_all(Solver& solver, const Share& share, const Vectors& b,
                              const Vectors& guesses = {},
                              const std::optional<Tolerances>& tolerances = {}) {
  const Vector all_b = block_of(share, b);
  Vector x = guesses.empty() ? Vector(all_b.size()) : block_of(share, guesses);
  std::vector<Solved> solved;
  auto column = x.begin();
  for (const Report& report :
       solver.solve_together(static_cast<int>(b.size()), all_b.data(), x.data(), tolerances)) {
    solved.push_back({report, gather({column, column + share.count})});
    column += share.count;
  }
  REQUIRE(solved.size() == b.size());
  return solved;
}

void check_truth(const Sparse& a, const Vectors& b, const std::vector<Solved>& solved) {
  const auto near = [](double value) { return Approx(value).epsilon(1e-3).margin(1e-13); };
  for (std::size_t k = 0; k < b.size(); ++k) {
    CAPTURE(k);
    CHECK(solved[k].status == Status::converged);
    CHECK(solved[k].relative_residual <= 1e-8);
    CHECK(solved[k].relative_residual == near(relative_residual(a, b[k], solved[k].x)));
    CHECK(solved[k].scaled_residual == near(scaled_residual(a, b[k], solved[k].x)));
  }
}

/// A GPU adds a coarse row's terms in another order for a block, which may cost an iteration.
void check_like_single(const Sparse& a, const Keys& keys, int count, bool transpose = false) {
  CAPTURE(keys);
  const Share share(a);
  const Sparse solved_for = transpose ? transpose_of(a) : a;
  const Vectors b = loads(solved_for, count);
  const Tolerances tolerances{.transpose = transpose};
  Solver solver(team(), share.rows(), with(keys));
  const std::vector<Solved> solved = solve_all(solver, share, b, {}, tolerances);
  check_truth(solved_for, b, solved);
  const Solved single = solve(solver, share, b.back(), {}, tolerances);
  CHECK(solved.back().transposed == transpose);
  CHECK(solved.back().solver == single.solver);
  CHECK(std::abs(solved.back().iterations - single.iterations) <= 1 + single.iterations / 10);
}

/// It outweighs its vectors, so that columns gain by sharing it.
Sparse wide_band(int n) {
  Sparse a(n);
  for (int i = 0; i < n; ++i) {
    for (int j = std::max(i - 12, 0); j < std::min(i + 13, n); ++j)
      a[i][j] = -1.0 / (1 + (i + j) % 5);
    a[i][i] = 15;
  }
  return a;
}

/// Rows of many lengths, of which two are far longer than a slice or a warp takes.
Sparse with_hubs(int side) {
  Sparse a = grid(side);
  const auto tie = [&](int i, int j) {
    if (i != j) a[i][j] -= 0.01, a[j][i] -= 0.01, a[i][i] += 0.01, a[j][j] += 0.01;
  };
  for (int i = 0; i < side * side; ++i) {
    tie(i, 7);
    if (i % 3 == 0) tie(i, 40), tie(i, i * 7 % (side * side));
  }
  return a;
}

}  // namespace

TEST_CASE("each column is solved as it would be alone", "[together]") {
  for (const char* const method : {"cg", "pipecg", "minres", "bicgstab", "gmres", "richardson"})
    check_like_single(grid(14), amg({{"method", method}}), 3);
  for (const char* const precond : {"jacobi", "chebyshev", "ilu", "dilu", "dense", "bicgstab"})
    check_like_single(wide_band(90), {{"precond", precond}}, 4);
  for (const Keys& keys :
       {Keys{{"precond", "jacobi"}}, amg({{"precond.precision", "double"}}),
        amg({{"precond.coarsening", "aggregation"}}), amg({{"precond.coarse", "chebyshev"}}),
        amg({{"precond.smoother", "dilu"}}), amg({{"method", "gmres"}, {"restart", "3"}})}) {
    check_like_single(grid(14), keys, 5);
  }
  check_like_single(with_hubs(30), amg(), 8);
  check_like_single(with_hubs(14), {{"precond", "jacobi"}}, 2);
  check_like_single(grid(8), amg(), 19);
  check_like_single(tridiagonal(2, -1, 2, -1), {{"precond", "jacobi"}}, 3);
}

TEST_CASE("columns are solved with the transpose, and with heavy or negated rows", "[together]") {
  Sparse heavy = grid(12);
  Sparse negated = grid(12, 1);
  for (int i = 0; i < 144; i += 5) {
    for (auto& entry : heavy[i]) entry.second *= 1e4;
    for (auto& entry : negated[i]) entry.second *= -1;
  }
  for (const bool transpose : {false, true}) {
    for (const Sparse& a : {grid(12, 2), heavy, negated}) check_like_single(a, amg(), 3, transpose);
  }
}

TEST_CASE("a column's bits do not depend on the others", "[together]") {
  const Sparse a = grid(14);
  const Share share(a);
  const Vector zero(a.size());
  const Vectors b = loads(a, 2);
  for (const char* const reproducible : {"false", "true"}) {
    SolverOptions options = with(amg({{"reproducible", reproducible}}));
    options.history = true;
    Solver solver(team(), share.rows(), options);
    const std::vector<Solved> two = solve_all(solver, share, b);
    const std::vector<Solved> many =
        solve_all(solver, share, {zero, b[0], b[0], b[1], scaled(b[1], 0x1p-500), b[1], b[0]},
                  {b[0], zero, zero, two[1].x, zero, scaled(b[0], 1e30), zero});
    for (const Solved& one : many) {
      CHECK(one.converged());
      CHECK(std::ssize(one.history) == one.iterations);
    }
    CHECK((many[0].iterations == 0 && many[0].x == zero));
    CHECK((many[1].x == two[0].x && many[2].x == two[0].x && many[6].x == two[0].x));
    CHECK(many[1].history == two[0].history);
    CHECK((many[3].iterations == 0 && many[3].x == two[1].x));
    CHECK(many[4].x == scaled(two[1].x, 0x1p-500));
    CHECK(many[5].x == two[1].x);
  }
}

TEST_CASE("reproducible columns do not depend on the team", "[together]") {
  const Sparse a = grid(14, 1);
  const Share share(a);
  const Vectors b = loads(a, 3);
  const SolverOptions options = with(amg({{"reproducible", "true"}, {"method", "gmres"}}));
  Solver solver(team(), share.rows(), options);
  Solver grouped(team_of_groups(1), share.rows(), options);
  const std::vector<Solved> solved = solve_all(solver, share, b);
  const std::vector<Solved> alone = solve_all(grouped, share, b);
  check_truth(a, b, alone);
  for (int k = 0; k < 3; ++k) CHECK(solved[k].x == alone[k].x);
}

TEST_CASE("columns share their messages and reductions in every loop", "[together]") {
  const Sparse a = grid(10);
  const Share share(a);
  for (const LoopMode loop : {LoopMode::stream, LoopMode::replay}) {
    TeamOptions placed = team_options();
    placed.loop = loop;
    Team own(MPI_COMM_WORLD, placed);
    for (const char* const method : {"cg", "bicgstab", "gmres"}) {
      Solver solver(own, share.rows(), with(amg({{"method", method}})));
      check_truth(a, loads(a, 3), solve_all(solver, share, loads(a, 3)));
      const auto traffic = [&](int count) {
        const Communicator::Tally before = own.worker(0).comm().tally();
        solve_all(solver, share, loads(a, count), {},
                  Tolerances{.max_iterations = 3, .fixed_iterations = true});
        const Communicator::Tally& after = own.worker(0).comm().tally();
        return std::pair(after.sends - before.sends, after.all_reduces - before.all_reduces);
      };
      if (loop == LoopMode::stream && own.info().workers > 1) CHECK(traffic(2) == traffic(8));
    }
  }
}

TEST_CASE("columns keep clear of a null space, and follow new values", "[together]") {
  const Sparse first = grid(12, 0, true);
  const Share share(first);
  SolverOptions options = with(amg());
  options.null_space.constant = true;
  Solver solver(team(), share.rows(), options);
  for (const Sparse& a : {first, scaled(first, 3)}) {
    solver.update_values(Share(a).values.data());
    const Vectors b = loads(a, 3);
    Vectors shifted = b;
    for (double& value : shifted[1]) value += 1;
    const std::vector<Solved> solved = solve_all(solver, share, shifted);
    check_truth(a, b, solved);
    CHECK((solved[0].null_space_share < 1e-12 && solved[1].null_space_share > 0.1));
  }
}

TEST_CASE("a column that fails goes on by itself", "[together]") {
  // Its first half is definite, and the second is not.
  Sparse a = tridiagonal(80, -1, 4, -1);
  a[39].erase(40), a[40].erase(39);
  for (int i = 40; i < 80; ++i) a[i][i] = 1.1;
  const Share share(a);
  Vectors b = loads(a, 4);
  std::fill(b[1].begin() + 40, b[1].end(), 0);

  Solver fixed(team(), share.rows(),
               with({{"method", "cg"}, {"precond", "jacobi"}, {"reproducible", "true"}}));
  const std::vector<Solved> some = solve_all(fixed, share, b);
  CHECK((some[0].status == Status::indefinite && some[1].converged()));

  Solver solver(team(), share.rows(), with({{"precond", "jacobi"}, {"reproducible", "true"}}));
  const std::vector<Solved> solved = solve_all(solver, share, b);
  check_truth(a, b, solved);
  CHECK(solved[1].attempts.size() == 1);
  CHECK(solved[3].attempts.size() == 2);
  CHECK(solver.memory().method == solved[3].method);
}

TEST_CASE("a last column of zeros does not hide that the levels have decayed", "[together]") {
  const Sparse a = grid(30);
  const Share share(a);
  Solver solver(team(), share.rows(), with(amg()));
  const Vectors b{sines(a.size()), Vector(a.size())};
  solve_all(solver, share, b);
  solver.update_values(share.values.data());
  CHECK(solver.memory().counts.last == 0);
  const std::vector<Solved> solved = solve_all(solver, share, b);
  CHECK(solved[0].iterations > 0);
  CHECK(solver.memory().counts.last == solved[0].iterations);
}

TEST_CASE("a refused guess leaves the other columns their estimates", "[together]") {
  const Sparse a = grid(12);
  const Share share(a);
  Solver solver(team(), share.rows(),
                with({{"method", "cg"}, {"precond", "jacobi"}, {"reproducible", "true"}}));
  const Vector zero(a.size());
  for (const Solved& one : solve_all(solver, share, loads(a, 2), {zero, Vector(a.size(), 1e30)}))
    CHECK(one.condition_estimate.value_or(0) > 10);
}

TEST_CASE("after a stop, each column reports the residual of its x, or none", "[together][stop]") {
  const Sparse a = grid(16, 0.5);
  const Share share(a);
  const Vectors b = loads(a, 10);
  const bool transposes = GENERATE(false, true);
  Solver solver(team(), share.rows(), with(amg({{"method", "gmres"}, {"reproducible", "true"}})));
  const Tolerances asked{.rtol = 1e-13, .transpose = transposes};
  solve_all(solver, share, b, {}, asked);
  const std::atomic<int> flag = 1;
  Progress progress{.stop = &flag};
  solver.watch(&progress);
  const std::vector<Solved> solved = solve_all(solver, share, b, {}, asked);
  for (std::size_t k = 0; k < b.size(); ++k) {
    CAPTURE(k);
    CHECK(solved[k].status == Status::stopped);
    const double truth = relative_residual(transposes ? transpose_of(a) : a, b[k], solved[k].x);
    if (k < 5) CHECK(solved[k].relative_residual == Approx(truth).epsilon(1e-3));
    if (k >= 5) CHECK((std::isnan(solved[k].relative_residual) && truth == 1));
  }
}

TEST_CASE("rounding and limits get the verdict of a single solve", "[together]") {
  const Sparse a = grid(12);
  const Share share(a);
  const Vectors b{Vector(a.size(), 1), sines(a.size())};
  Solver solver(team(), share.rows(), with(amg({{"method", "cg"}, {"remember", "0"}})));
  for (const Tolerances& asked : {Tolerances{.rtol = 1e-15}, {.max_iterations = 2}}) {
    const Solved together = solve_all(solver, share, b, {}, asked)[0];
    CHECK(together.status != Status::converged);
    CHECK(together.status == solve(solver, share, b[0], {}, asked).status);
  }
}

TEST_CASE("bad columns are refused, and those that do not fit go in turn", "[together]") {
  const Sparse a = grid(30);
  const Share share(a);
  Vectors b = loads(a, 10);
  Solver solver(team(), share.rows(), with(amg({{"method", "gmres"}})));
  Vector both(3 * share.count);
  CHECK(solver.solve_together(0, nullptr, nullptr).empty());
  CHECK(contains(error_of([&] { solver.solve_together(-1, both.data(), both.data()); }),
                 "-1 columns"));
  CHECK(contains(error_of([&] { solver.solve_together(2, both.data(), &both[share.count]); }),
                 "different arrays"));

  detail::QueueStats& stats = *detail::stream_of(team().worker(0).queue())->stats;
  {
    const detail::Scoped limit(stats.limit,
                               stats.bytes + 40 * sizeof(double) * share.count / devices());
    const std::vector<Solved> solved = solve_all(solver, share, b);
    check_truth(a, b, solved);
    CHECK(warns_of(solved[0], "in turn"));
  }

  b[7][5] = NAN;
  CHECK(contains(error_of([&] { solve_all(solver, share, b); }), "column 8: "));
  b[7][5] = 0;
  check_truth(a, b, solve_all(solver, share, b));
}

}  // namespace together

// Null spaces that are false or one-sided, and rows that are empty.

#include <numeric>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

SolverOptions with_constants() { return {.null_space = {.constant = true}}; }

bool is_solid(std::int64_t cell) { return cell % 8 >= 3 && cell % 8 < 5 && cell / 8 % 7 >= 2; }

/// `grid(8)` around a solid. Its cells' entries are zeros, or with `sparse` are left out.
Sparse around_solid(bool neumann, bool sparse) {
  Sparse a = grid(8, 0, neumann);
  for (std::int64_t i = 0; i < 64; ++i) {
    for (auto& [j, value] : a[i]) {
      if (j != i && is_solid(j)) a[i][i] += std::exchange(value, 0);
    }
    if (is_solid(i)) a[i] = scaled(Sparse{a[i]}, 0)[0];
    if (sparse) std::erase_if(a[i], [](const auto& entry) { return entry.second == 0; });
  }
  return a;
}

void check_rest_is_solved(const Sparse& a, const Vector& b, const Vector& guess,
                          const Solved& solved) {
  CHECK(solved.converged());
  CHECK(relative_residual(a, b, solved.x) <= 1.001e-8);
  for (std::int64_t i = 0; i < 64; ++i) {
    if (is_solid(i)) CHECK(solved.x[i] == guess[i]);
  }
}

}  // namespace

TEST_CASE("a false null space is refused, also after new values", "[truth]") {
  const Sparse closed = grid(8, 0, true);
  Sparse pinned = closed;
  pinned[63][63] += 1e-5;
  CHECK(contains(error_of([&] { solve(pinned, sines(64), with_constants()); }),
                 "constant vector of the null space to zero: row 64 "));

  const Share share(closed);
  const Vector mine = share.of(sines(64));
  CHECK(contains(error_of([&] {
                   solve(closed, sines(64), {.null_space = {true, 1, {mine.data()}}});
                 }),
                 "vector 1 of the null space"));

  Solver solver(team(), share.rows(), with_constants());
  CHECK(contains(error_of([&] { solver.update_values(Share(pinned).values.data()); }), "row 64 "));
  CHECK(contains(error_of([&] { solve(solver, share, sines(64)); }), "update_values failed"));
  solver.update_values(share.values.data());
  CHECK(solve(solver, share, sines(64)).converged());
}

TEST_CASE("a null space of values in single precision is true", "[truth]") {
  Sparse a = grid(8, 0, true);
  for (auto& row : a) {
    for (auto& entry : row) entry.second = static_cast<float>(entry.second);
  }
  SolverOptions options = with_constants();
  options.tolerances.rtol = 1e-5;
  CHECK(solve(a, sines(64), options).converged());
}

TEST_CASE("b loses only what lies in the left null space", "[truth]") {
  const Sparse a = grid(8, 2, true);
  const Vector b = times(a, sines(64));
  SolverOptions options = with_constants();
  options.precond = Precond::jacobi;
  const Solved solved = solve(a, b, options);
  CHECK((solved.converged() && solved.attempts.size() == 1 && solved.null_space_share == 0));
  CHECK(relative_residual(a, b, solved.x) <= 1.001e-8);
  CHECK(std::fabs(std::accumulate(solved.x.begin(), solved.x.end(), 0.0)) < 1e-12);

  Sparse ring(20);  // Its columns sum to zero too.
  for (int i = 0; i < 20; ++i) ring[i] = {{(i + 19) % 20, -2}, {i, 3}, {(i + 1) % 20, -1}};
  Vector off = times(ring, sines(20));
  for (double& value : off) value += 1;
  const Solved projected = solve(ring, off, with_constants());
  CHECK(projected.converged());
  CHECK(relative_residual(ring, times(ring, sines(20)), projected.x) <= 1.001e-8);
}

TEST_CASE("an empty row keeps its guess, under every preconditioner", "[truth]") {
  const Vector guess = scaled(sines(64), 7);
  for (const bool sparse : {false, true}) {
    const Sparse a = scaled(around_solid(false, sparse), sparse ? -1 : 1);
    const Vector b = times(a, sines(64));
    for (const Precond precond : {Precond::none, Precond::jacobi, Precond::block_jacobi,
                                  Precond::chebyshev, Precond::ilu, Precond::amg}) {
      const Solved solved = solve(a, b, {.precond = precond, .block_size = 2}, guess);
      check_rest_is_solved(a, b, guess, solved);
      CHECK(solved.method == Method::cg);
      CHECK(solved.nonzeros ==
            std::accumulate(a.begin(), a.end(), std::int64_t{0},
                            [](auto sum, const auto& row) { return sum + std::ssize(row); }));
    }
    const Solved unloaded = solve(a, Vector(64), {}, guess);
    for (std::int64_t i = 0; i < 64; ++i) CHECK(unloaded.x[i] == (is_solid(i) ? guess[i] : 0));
    Vector loaded = b;
    loaded[27] = 1;
    CHECK(contains(error_of([&] { solve(a, loaded); }), "row 28 (counted from 1) has no nonzero"));
  }
  CHECK(solve(Sparse(3), Vector(3), {}, sines(3)).x == sines(3));
}

TEST_CASE("the null space around a solid is that of the other cells", "[truth]") {
  const Sparse a = around_solid(true, true);
  const Vector b = times(a, sines(64));
  const Vector guess(64, 3);
  check_rest_is_solved(a, b, guess, solve(a, b, {}, guess));
  Vector off = b;
  for (std::int64_t i = 0; i < 64; ++i) off[i] += is_solid(i) ? 0 : 0.5;
  check_rest_is_solved(a, b, guess, solve(a, off, with_constants(), guess));
}

TEST_CASE("rows come and go with new values, and others may refer to them", "[truth]") {
  Sparse wet = grid(8);
  wet[27].erase(27);  // As a constraint's row has no diagonal.
  Sparse dry = wet;
  for (std::int64_t i = 0; i < 64; ++i) dry[i] = scaled(Sparse{dry[i]}, is_solid(i) ? 0 : 1)[0];
  const Share share(wet);
  Solver solver(team(), share.rows());
  const Vector guess = scaled(sines(64), 7);
  for (int step = 0; step < 2; ++step) {
    solver.update_values(Share(dry).values.data());
    const Vector b = times(dry, sines(64));
    check_rest_is_solved(dry, b, guess, solve(solver, share, b, guess));
    const Solved driven = solve(solver, share, Vector(64), guess);
    CHECK(driven.converged());
    for (const double value : times(dry, driven.x)) CHECK(std::fabs(value) < 1e-6);

    solver.update_values(share.values.data());
    CHECK(relative_error(solve(solver, share, times(wet, sines(64)), guess).x, sines(64)) < 1e-6);
  }
}

TEST_CASE("repeated entries whose sum overflows are refused", "[truth]") {
  const std::int64_t count = team().rank() == 0 ? 2 : 0;
  const std::vector offsets{0, 1, 3};
  const std::vector columns{0, 1, 1};
  const Vector huge{1, 1e308, 1e308};
  const Vector good{1, 1, 1};
  const auto rows = [&](const Vector& values) {
    return Rows(count, offsets.data(), columns.data(), values.data());
  };
  const std::string message = "row 2 (counted from 1) of the matrix has repeated entries";
  CHECK(contains(error_of([&] { const Solver refused(team(), rows(huge)); }), message));
  Solver solver(team(), rows(good));
  CHECK(contains(error_of([&] { solver.update_values(huge.data()); }), message));
}

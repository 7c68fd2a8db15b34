// A solver that is given another matrix, or other options.

#include <algorithm>
#include <cmath>

#include "rondo/runtime/buffer.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"
#include "team_of_groups.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

bool is_final_rank() { return team().rank() == team().info().ranks - 1; }

/// With 0 groups, the tests' own.
Team team_with(int groups) { return groups == 0 ? team() : team_of_groups(groups); }

SolverOptions with_small_levels() {
  SolverOptions options{.method = Method::cg, .precond = Precond::amg, .remember = 0};
  options.set("precond.coarse-rows", "20");
  return options;
}

Sparse with_diagonal_raised(Sparse a, double by) {
  for (std::int64_t row = 0; auto& entries : a) {
    if (!entries.empty()) entries[row] += by * static_cast<double>(1 + row % 3);
    ++row;
  }
  return a;
}

Share with_rows_reversed(Share share) {
  for (int row = 0; row < share.count; ++row) {
    const int first = share.offsets[row], end = share.offsets[row + 1];
    std::reverse(share.columns.begin() + first, share.columns.begin() + end);
    std::reverse(share.values.begin() + first, share.values.begin() + end);
  }
  return share;
}

/// Each row's entries twice, as halves.
Share with_repeats(const Share& once) {
  Share share = once;
  share.columns.clear();
  share.values.clear();
  for (int row = 0; row < once.count; ++row) {
    for (int copy = 0; copy < 2; ++copy) {
      for (int k = once.offsets[row]; k < once.offsets[row + 1]; ++k) {
        share.columns.push_back(once.columns[k]);
        share.values.push_back(once.values[k] / 2);
      }
    }
    share.offsets[row + 1] *= 2;
  }
  return share;
}

/// Counted from 1, with the other widths, and on the device where a block has one home.
void set_otherwise(Solver& solver, const Share& share) {
  std::vector<std::int64_t> offsets(share.offsets.begin(), share.offsets.end());
  std::vector<std::int32_t> columns(share.columns.begin(), share.columns.end());
  for (auto& offset : offsets) ++offset;
  for (auto& column : columns) ++column;
  Queue queue(team().info().gpus <= 1 ? test_device() : Device::host());
  const Buffer<std::int64_t> own_offsets(queue, offsets);
  const Buffer<std::int32_t> own_columns(queue, columns);
  const Buffer<double> values(queue, share.values);
  queue.synchronize();
  solver.set_matrix(Rows(share.count, own_offsets.data(), own_columns.data(), values.data(), 1));
}

}  // namespace

TEST_CASE("a matrix with the same pattern is new values", "[changes]") {
  const Team on = team_with(GENERATE(0, 2));
  const bool is_untidy = GENERATE(false, true);
  Sparse a = grid(10);
  Vector b = sines(a.size());
  if (GENERATE(false, true)) {  // An inactive row, with no diagonal.
    for (auto& row : a) row.erase(57);
    a[57].clear();
    b[57] = 0;
  }
  const auto share_of = [&](double raised) {
    const Share share(with_diagonal_raised(a, raised));
    return is_untidy ? with_repeats(share) : share;
  };
  const Share first = share_of(0);
  Solver solver(on, first.rows(), with_small_levels());
  Solver updated(on, first.rows(), with_small_levels());
  REQUIRE(solve(solver, first, b).x == solve(updated, first, b).x);
  const auto check_equal = [&](const Share& share) {
    updated.update_values(share.values.data());
    const Solved solved = solve(solver, share, b);
    CHECK((solved.converged() && solved.reused == Reused::pattern));
    CHECK(solved.x == solve(updated, share, b).x);
  };
  set_otherwise(solver, share_of(0.1));
  check_equal(share_of(0.1));
  solver.set_matrix(with_rows_reversed(share_of(0.2)).rows());
  check_equal(share_of(0.2));
  solver.update_values(with_rows_reversed(share_of(0.3)).values.data());
  check_equal(share_of(0.3));
  CHECK(solver.memory().set_ups == 1);
}

TEST_CASE("any other matrix makes the solver anew", "[changes]") {
  const Team on = team_with(GENERATE(0, 1, 2));
  const SolverOptions options{.precond = Precond::jacobi};
  Sparse a = tridiagonal(30, -1, 3, -1);
  Solver solver(on, Share(a).rows(), options);
  const auto check_anew = [&] {
    const Share share(a);
    solver.set_matrix(share.rows());
    Solver fresh(on, share.rows(), options);
    const Solved solved = solve(solver, share, sines(a.size()));
    CHECK((solved.converged() && solved.reused == Reused::nothing));
    CHECK(solved.x == solve(fresh, share, sines(a.size())).x);
  };
  solve(solver, Share(a), sines(30));
  a[29][0] = std::exchange(a[29][28], 0);  // Only one column differs, on one worker.
  a[29].erase(28);
  check_anew();
  a[28].erase(27);  // Only one offset differs.
  a[29][27] = -1;
  check_anew();
  for (const int rows : {45, 2, 30}) {
    a = tridiagonal(rows, -1, 3, -1);
    check_anew();
  }
}

TEST_CASE("a refused matrix leaves none, and the next one mends that", "[changes]") {
  const Sparse a = tridiagonal(30, -1, 3, -1);
  const Share good(a);
  Solver solver(team_with(GENERATE(0, 2)), good.rows(), {.precond = Precond::jacobi});
  for (const std::string cause : {"NaN", "column index 30", "from 0 or 1"}) {
    Share bad = good;
    Rows rows = bad.rows();
    if (is_final_rank() && cause == "NaN") bad.values.back() = NAN;
    if (is_final_rank() && cause == "column index 30") bad.columns.back() = 30;
    if (is_final_rank() && cause == "from 0 or 1") rows.base = 2;
    CHECK(contains(error_of([&] { solver.set_matrix(rows); }), cause));
    CHECK(contains(error_of([&] { solve(solver, good, sines(30)); }), "has no matrix"));
    CHECK(contains(error_of([&] { solver.update_values(good.values.data()); }), "has no matrix"));
    solver.set_matrix(good.rows());
    CHECK(relative_residual(a, sines(30), solve(solver, good, sines(30)).x) < 1e-8);
  }
}

TEST_CASE("null spaces and hints outlive their arrays and the pattern", "[changes]") {
  Sparse a = grid(9, 0, true);
  Vector b = times(a, sines(81));
  for (double& value : b) value += 1;
  Vector ones(Share(a).count, 1);
  SolverOptions options = with_small_levels();
  options.null_space = {.count = 1, .vectors = {ones.data()}};
  options.near_null_space = {1, {ones.data()}};
  Solver solver(team_with(GENERATE(0, 2)), Share(a).rows(), options);
  const Solved first = solve(solver, Share(a), b);
  std::ranges::fill(ones, NAN);

  a[0][80] = a[80][0] = 0;
  Share bad(a);
  bad.values.back() = NAN;
  CHECK(contains(error_of([&] { solver.set_matrix(bad.rows()); }), "NaN"));
  solver.set_matrix(Share(a).rows());
  const Solved second = solve(solver, Share(a), b);
  CHECK((second.converged() && second.reused == Reused::nothing));
  CHECK(second.null_space_share == Approx(first.null_space_share));
  CHECK(relative_error(second.x, first.x) < 1e-6);

  const Share smaller(grid(6, 0, true));
  CHECK(contains(error_of([&] { solver.set_matrix(smaller.rows()); }), "options with new ones"));
  std::ranges::fill(ones, 1);
  solver.set_matrix({smaller.rows()}, options);
  const Solved third = solve(solver, smaller, sines(36));
  CHECK((third.converged() && third.null_space_share > 0));
}

TEST_CASE("new options rebuild only what they touch", "[changes]") {
  const Team on = team_with(GENERATE(0, 2));
  const Share share(grid(12));
  const Vector b = sines(144);
  Solver solver(on, share.rows(), with_small_levels());
  solve(solver, share, b);
  const auto after = [&](const std::vector<std::pair<const char*, const char*>>& keys) {
    const int before = solver.memory().set_ups;
    for (const auto& [key, value] : keys) solver.set_option(key, value);
    const Solved solved = solve(solver, share, b);
    Solver fresh(on, share.rows(), solver.options());
    const Solved expected = solve(fresh, share, b);
    CHECK((solved.converged() && solved.x == expected.x));
    CHECK(solved.solver == expected.solver);
    CHECK(solver.memory().set_ups - before == (solved.reused == Reused::nothing ? 1 : 0));
    CHECK((solved.seconds.setup > 0 || solved.reused == Reused::everything));
    return solved.reused;
  };
  CHECK(after({{"refresh", "keep"}, {"expected-solves", "3"}, {"rtol", "1e-10"}}) ==
        Reused::everything);
  CHECK(after({{"method", "gmres"}}) == Reused::pattern);
  CHECK(after({{"restart", "3"}}) == Reused::pattern);
  CHECK(after({{"amg-sweeps", "3"}, {"amg-sweeps", "auto"}}) == Reused::everything);
  CHECK(after({{"precond.sweeps", "3"}, {"amg-precision", "double"}}) == Reused::nothing);
  CHECK(after({{"precond", "dilu"}, {"restart", "30"}}) == Reused::nothing);
  CHECK(after({{"method", "bicgstab"}}) == Reused::pattern);
  CHECK(after({{"method", "cg"}}) == Reused::nothing);  // It needs other factors.
  CHECK(after({{"precond", "jacobi"}, {"method", "gmres"}}) == Reused::nothing);
  CHECK(after({{"method", "cg"}}) == Reused::pattern);
  CHECK(after({{"method", "minres"}}) == Reused::nothing);
  CHECK(after({{"precond", "gmres"}, {"precond.max-iters", "2"}, {"method", "gmres"}}) ==
        Reused::nothing);

  solver.set_option("precond", "amg");
  solver.set_option("refresh", "values");
  const Share doubled(scaled(grid(12), 2));
  const int set_ups = solver.memory().set_ups;
  solver.set_matrix(doubled.rows());
  CHECK(relative_residual(scaled(grid(12), 2), b, solve(solver, doubled, b).x) < 1e-10);
  CHECK((solver.memory().set_ups == set_ups + 1 && !solver.memory().counts.updated));
}

TEST_CASE("what auto has chosen stays under a new method, or its own name", "[changes]") {
  const Share share(tridiagonal(144, -1, 9, -1));
  Solver solver(team(), share.rows(), {.expected_solves = 1});
  const Precond chosen = solve(solver, share, sines(144)).preconditioner;
  solver.set_option("method", "pipecg");
  const Solved second = solve(solver, share, sines(144));
  CHECK((second.method == Method::pipecg && second.preconditioner == chosen));
  CHECK(second.reused == Reused::pattern);
  solver.set_option("precond", to_string(chosen));
  CHECK(solve(solver, share, sines(144)).reused == Reused::everything);
}

TEST_CASE("rows are negated as for a solver that was made with the new options", "[changes]") {
  Sparse a = scaled(grid(8), -1);
  for (auto& row : a) row.erase(0), row.erase(30);
  a[0] = {{0, 1}};
  a[30].clear();
  Vector b = sines(64);
  b[30] = 0;
  const Share share(a);
  Solver solver(team(), share.rows(),
                {.method = Method::gmres, .precond = Precond::jacobi, .remember = 0});
  for (const char* precond : {"amg", "none", "amg"}) {
    solver.set_option("precond", precond);
    Solver fresh(team(), share.rows(), solver.options());
    const Solved solved = solve(solver, share, b);
    CHECK((solved.converged() && solved.x == solve(fresh, share, b).x));
  }
}

TEST_CASE("bad options are refused on every rank, and change nothing", "[changes]") {
  const Share share(grid(6));
  Solver solver(team_with(GENERATE(0, 2)), share.rows(), with_small_levels());
  const Vector x = solve(solver, share, sines(36)).x;
  const auto refuses = [&](const char* key, const char* value, const char* cause) {
    return contains(error_of([&] { solver.set_option(key, value); }), cause);
  };
  CHECK(refuses("method", is_final_rank() ? "qmr" : "gmres", "'qmr'"));
  CHECK(refuses("precond.sweeps", "many", "precond.sweeps"));
  CHECK(refuses("precond.smoother", "sor", "'sor'"));
  CHECK(refuses("block-size", "2", "block-size cannot change"));
  CHECK(refuses("reproducible", "true", "reproducible cannot change"));
  CHECK(refuses("devices", "7", "devices cannot change"));
  if (team().info().ranks > 1)
    CHECK(refuses("restart", is_final_rank() ? "5" : "6", "the same on every rank"));
  SolverOptions singular = solver.options();
  singular.null_space.constant = true;
  CHECK(contains(error_of([&] { solver.set_options(singular); }), "null space cannot change"));

  solver.set_option("precond", "gmres");
  CHECK(contains(error_of([&] { solve(solver, share, sines(36)); }), "needs a linear"));
  solver.set_options(with_small_levels());
  const Solved again = solve(solver, share, sines(36));
  CHECK((again.reused == Reused::everything && again.x == x));
}

// Ranks that share a GPU. The groups are made by hand, so that the host backend has them too.

#include <atomic>
#include <cmath>

#include "rondo/runtime/buffer.hpp"
#include "solver/group_layout.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"
#include "team_of_groups.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

bool is_last_rank() { return team().rank() == team().info().ranks - 1; }

}  // namespace

TEST_CASE("groups join their blocks, and renumber the columns", "[groups]") {
  const std::vector<detail::BlockSize> blocks{{2, 5}, {3, 7}, {0, 0}, {4, 6}, {1, 1}};
  const detail::GroupLayout layout({0, 1, 1, 0, 1}, blocks, 3);
  CHECK((layout.before.rows == 2 && layout.before.entries == 5));
  CHECK((layout.group.rows == 6 && layout.group.entries == 11));
  CHECK(layout.users_rows() == std::vector<GlobalIndex>{0, 1, 5, 6, 7, 8});
  const std::vector<int> columns{3, 6, 10, 1, 11, 0};
  std::vector<GlobalIndex> ours(6);
  layout.renumber(columns.data(), 6, 1, [&](Offset k, GlobalIndex column) { ours[k] = column; });
  CHECK(ours == std::vector<GlobalIndex>{6, 2, 9, 0, 10, -1});
}

TEST_CASE("leaders solve for their groups, also with new values", "[groups]") {
  const int count = GENERATE(1, 2);
  const Team groups = team_of_groups(count);
  CHECK(groups.info().ranks == team().info().ranks);
  CHECK(groups.info().workers == std::min(count, team().info().ranks));
  CHECK(groups.rank() == team().rank());

  const Sparse a = grid(13, 0.3);
  const Vector exact = sines(a.size());
  const Share share(a);
  Solver solver(groups, share.rows(), {.precond = Precond::amg, .history = true});
  const Solved first = solve(solver, share, times(a, exact));
  CHECK(first.converged());
  CHECK(relative_error(first.x, exact) < 1e-6);
  CHECK(first.rows == std::ssize(a));
  CHECK(first.amg.value().levels.front().rows == std::ssize(a));
  CHECK(first.solver.at("precond.type") == "amg");
  CHECK(std::ssize(first.history) >= first.iterations);
  CHECK(first.seconds.solve > 0);
  CHECK(solve(solver, share, times(a, exact), exact).iterations == 0);

  const Share doubled(scaled(a, 2));
  solver.update_values(doubled.values.data());
  CHECK(solver.memory().counts.updated);
  const Solved second = solve(solver, share, times(a, exact));
  CHECK(relative_error(second.x, scaled(exact, 0.5)) < 1e-6);

  Solver resumed(solver.team(), share.rows(), {.precond = Precond::amg});
  resumed.resume(solver.memory(), {doubled.values.data()});
  for (const Vector& x : {first.x, exact, second.x}) resumed.recall_solution({share.of(x).data()});
  const Vector b(a.size(), 1);
  CHECK(solve(resumed, share, b).x == solve(solver, share, b).x);
  CHECK((solver.distribution().halo_size > 0) == (groups.info().workers > 1));
}

TEST_CASE("a group takes vectors, and arrays of any base and width", "[groups]") {
  const Sparse a = grid(9, 0, true);
  const Share share(a);
  const Vector null = share.of(Vector(a.size(), 1));
  std::vector<std::int64_t> offsets(share.offsets.begin(), share.offsets.end());
  std::vector<std::int32_t> columns(share.columns.begin(), share.columns.end());
  const int base = is_last_rank() ? 1 : 0;
  for (auto& offset : offsets) offset += base;
  for (auto& column : columns) column += base;
  Queue queue(test_device());
  const Buffer<std::int64_t> own_offsets(queue, offsets);
  const Buffer<std::int32_t> own_columns(queue, columns);
  const Buffer<double> values(queue, share.values);
  const Vector b = times(a, sines(a.size()));
  const Buffer<double> own_b(queue, share.of(b));
  Buffer<double> x(queue, Vector(share.count));
  queue.synchronize();

  Solver solver(team_of_groups(2),
                Rows(share.count, own_offsets.data(), own_columns.data(), values.data(), base),
                {.precond = Precond::jacobi, .null_space = {.count = 1, .vectors = {null.data()}}});
  CHECK(solver.solve(own_b.data(), x.data()).converged());
  CHECK(relative_residual(a, b, gather(queue.read(x))) < 1e-8);

  solver.apply_preconditioner(own_b.data(), x.data());
  const Vector z = gather(queue.read(x));
  for (std::int64_t row = 0; row < std::ssize(a); ++row) {
    CHECK(std::abs(z[row] * a[row].at(row) - b[row]) < 1e-12);
  }
}

TEST_CASE("bad input from any rank of a group is named in the user's numbering", "[groups]") {
  const Team groups = team_of_groups(2);
  const Sparse a = tridiagonal(30, -1, 3, -1);
  const auto error = [&](const std::function<void(Share&)>& spoil) {
    Share share(a);
    if (is_last_rank()) spoil(share);
    return error_of([&] { Solver(groups, share.rows()); });
  };
  CHECK(
      contains(error([](Share& share) { share.values.back() = NAN; }), "row 30 (counted from 1)"));
  CHECK(contains(error([](Share& share) { share.columns.back() = 30; }),
                 "row 30 (counted from 1) has the column index 30"));
  CHECK(contains(error([](Share& share) { share.offsets.front() = 1; }), "offsets start at 1"));
  CHECK(contains(error([](Share& share) { share.offsets.back() = -1; }), "must not fall"));

  const Share share(a);
  Solver solver(groups, share.rows());
  Vector x(share.count);
  CHECK(contains(
      error_of([&] { solver.solve(is_last_rank() ? nullptr : share.values.data(), x.data()); }),
      "b is a null pointer"));
  CHECK(contains(
      error_of([&] { solver.update_values(is_last_rank() ? nullptr : share.values.data()); }),
      "values is a null pointer"));
  CHECK(
      contains(error_of([&] { solve(solver, share, sines(30)); }), "give the solver good values"));
  solver.update_values(share.values.data());
  CHECK(solve(solver, share, sines(30)).converged());
}

TEST_CASE("any rank of a group can stop a solve", "[groups]") {
  const Share share(grid(12));
  Solver solver(team_of_groups(1), share.rows(), {.method = Method::cg, .precond = Precond::none});
  const std::atomic<int> flag = is_last_rank() ? 1 : 0;
  Progress progress{.stop = &flag};
  solver.watch(&progress);
  const Tolerances endless{.max_iterations = 1'000'000'000'000, .fixed_iterations = true};
  CHECK(solve(solver, share, sines(144), {}, endless).status == Status::stopped);
}

TEST_CASE("what a leader cannot do for another rank, each rank does itself", "[groups]") {
  Team groups = team_of_groups(2);
  const Sparse a = grid(8);
  const Share share(a);
  const SolverOptions same_bits{.precond = Precond::amg, .reproducible = true};
  Solver reproducible(groups, share.rows(), same_bits);
  CHECK(solve(reproducible, share, sines(64)).x == solve(a, sines(64), same_bits).x);

  int calls = 0;
  const auto copy = [&](Worker& worker, View<const double> r, View<double> z) {
    ++calls;
    worker.queue().copy(z, r);
  };
  Solver own(groups, share.rows(), {.preconditioner = {copy}});
  CHECK(solve(own, share, sines(64)).converged());
  CHECK(calls > 0);
  int id = -1;
  groups.run([&](Worker& worker) { id = worker.id(); });
  CHECK(id == team().rank());
}

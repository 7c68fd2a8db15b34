#include <algorithm>
#include <cfenv>
#include <cmath>
#include <limits>

#include "runtime/stream.hpp"
#include "solver/rank_solver.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

detail::QueueStats& stats() { return *detail::stream_of(team().worker(0).queue())->stats; }

bool on_last_rank() { return team().rank() == team().info().ranks - 1; }

/// Each row backwards, with each entry given as two unequal parts.
Share jumbled(const Sparse& a) {
  Share share(a);
  const Share tidy = share;
  share.columns.clear();
  share.values.clear();
  for (std::int64_t row = 0; row < share.count; ++row) {
    for (const double part : {0.25, 0.75}) {
      for (int k = tidy.offsets[row + 1] - 1; k >= tidy.offsets[row]; --k) {
        share.columns.push_back(tidy.columns[k]);
        share.values.push_back(part * tidy.values[k]);
      }
    }
    share.offsets[row + 1] *= 2;
  }
  return share;
}

}  // namespace

TEST_CASE("the solver's own choice suits the matrix") {
  const auto first_method = [](const Solved& solved) { return solved.attempts.front().method; };
  CHECK(first_method(solve(grid(8), sines(64))) == Method::cg);
  const Solved negative = solve(scaled(grid(8), -1), sines(64));
  CHECK(
      (negative.converged() && negative.warnings.empty() && first_method(negative) == Method::cg));
  const Solved windy = solve(grid(8, 3), sines(64));
  CHECK((windy.converged() && windy.warnings.empty() && first_method(windy) != Method::cg));
  const Sparse saddle = saddle_point(8);
  CHECK(solve(saddle, sines(saddle.size())).converged());

  Sparse nearly = grid(8);
  nearly[5][6] *= 1 + 2e-16;
  CHECK(first_method(solve(nearly, sines(64))) == Method::cg);
  nearly[5][6] *= 1 + 1e-6;
  CHECK(first_method(solve(nearly, sines(64))) != Method::cg);
}

TEST_CASE("a choice that fails gives way to a sturdier one, but a named method does not") {
  const Sparse a = tridiagonal(30, -1, 1, -1);
  const Solved chosen = solve(a, Vector(30, 1));
  CHECK(chosen.converged());
  REQUIRE(chosen.attempts.size() > 1);
  CHECK(chosen.attempts.front().status == Status::indefinite);
  CHECK(chosen.iterations > chosen.attempts.back().iterations);
  CHECK(warns_of(chosen, "indefinite"));

  const Solved named = solve(a, Vector(30, 1), {.method = Method::cg});
  CHECK(named.status == Status::indefinite);
  CHECK(named.method == Method::cg);
}

TEST_CASE("columns may come in any order and twice, and new values come in that order") {
  const Sparse a = grid(7);
  const Sparse later = grid(7, 2);
  const Share share = jumbled(a);
  const std::vector<std::int64_t> offsets(share.offsets.begin(), share.offsets.end());
  const std::vector<std::int32_t> columns(share.columns.begin(), share.columns.end());
  Solver solver(team(), Rows(share.count, offsets.data(), columns.data(), share.values.data()));
  const Solved first = solve(solver, share, sines(49));
  CHECK(first.reused == Reused::nothing);
  CHECK(first.nonzeros == 5 * 49 - 4 * 7);
  CHECK(relative_residual(a, sines(49), first.x) <= 1e-8);
  CHECK(solve(solver, share, sines(49)).reused == Reused::everything);

  solver.update_values(jumbled(later).values.data());
  const Solved second = solve(solver, share, sines(49));
  CHECK(second.reused == Reused::pattern);
  CHECK(second.method != Method::cg);
  CHECK(relative_residual(later, sines(49), second.x) <= 1e-8);
}

TEST_CASE("new values give what a new solver would, with the graph that was there") {
  const Share share(grid(8, 1));
  const Sparse later = grid(8, 4);
  for (const Precond precond :
       {Precond::jacobi, Precond::block_jacobi, Precond::chebyshev, Precond::ilu}) {
    const SolverOptions options{
        .method = Method::bicgstab, .precond = precond, .block_size = 2, .remember = 0};
    detail::RankSolver solver(team(), {share.rows()}, options);
    const detail::Iteration* const before = &solver.solver_of(0).iteration();
    const Share next(later);
    solver.update_values(std::array<const double*, 1>{next.values.data()});
    const Vector b = share.of(sines(64));
    Vector x(share.count);
    const auto run = [&] { return solver.solve(std::array{b.data()}, std::array{x.data()}, {}); };
    CHECK(run().converged());
    CHECK(relative_error(gather(x), solve(later, sines(64), options).x) < 1e-7);
    const std::size_t allocations = stats().allocations;
    run();
    CHECK(stats().allocations == allocations);
    CHECK(&solver.solver_of(0).iteration() == before);
    CHECK(before->graph().instantiations() == (team().info().loop == LoopMode::while_node ? 1 : 0));
    CHECK(before->graph().updates() == 0);
  }
}

TEST_CASE("a solve by a named choice, with no memory, does not depend on those before it") {
  const SolverOptions named{.method = Method::gmres, .precond = Precond::none, .remember = 0};
  const Sparse a = GENERATE(grid(8), tridiagonal(30, -1, 1, -1), saddle_point(5));
  const Vector b(a.size(), 1);
  const Vector fresh = solve(a, b, named).x;
  const Share share(a);
  Solver solver(team(), share.rows(), named);
  Solver other(team(), Share(grid(5, 1)).rows());
  CHECK(solve(solver, share, b).x == fresh);
  CHECK(solve(other, Share(grid(5, 1)), sines(25)).converged());
  CHECK(solve(solver, share, b).x == fresh);
  CHECK(!solve(solver, share, sines(a.size()), {}, Tolerances{.rtol = 0}).converged());
  CHECK(solve(solver, share, b, Vector(a.size(), 1e300)).x == fresh);
  CHECK(!error_of([&] { solve(solver, share, Vector(a.size(), NAN)); }).empty());
  CHECK(solve(solver, share, b).x == fresh);
}

TEST_CASE("bad input on one rank is the same error on all") {
  Sparse a = grid(6);
  const Share good(a);
  const auto error_with = [&](const std::function<void(Share&)>& spoil) {
    Share share = good;
    if (on_last_rank()) spoil(share);
    return error_of([&] { const Solver solver(team(), share.rows()); });
  };
  CHECK(contains(error_with([](Share& s) { s.values.back() = INFINITY; }), "row 36 "));
  CHECK(contains(error_with([](Share& s) { s.columns.back() = 36; }),
                 "row 36 (counted from 1) has the column index 36"));
  CHECK(contains(error_with([](Share& s) { s.offsets[0] = 1; }), "count from 0"));
  CHECK(contains(error_with([](Share& s) { s.offsets[1] = s.offsets[2] + 1; }), "must not fall"));

  Solver solver(team(), good.rows());
  Vector spoilt = sines(36);
  spoilt[35] = NAN;
  CHECK(contains(error_of([&] { solve(solver, good, spoilt); }),
                 "row 36 (counted from 1) of the right"));
  CHECK(contains(error_of([&] { solve(solver, good, sines(36), spoilt); }), "initial guess"));
  CHECK(contains(error_of([&] { solve(solver, good, sines(36), {}, Tolerances{.rtol = -1}); }),
                 "rtol"));
  if (team().info().ranks > 1) {
    const Tolerances mine{.rtol = on_last_rank() ? 1e-3 : 1e-4};
    CHECK(contains(error_of([&] { solve(solver, good, sines(36), {}, mine); }),
                   "same on every rank"));
  }

  a[35][35] = NAN;
  const Share spoilt_values(a);
  for (const double* const values :
       {spoilt_values.values.data(), static_cast<const double*>(nullptr)}) {
    CHECK(contains(error_of([&] { solver.update_values(values); }), values ? "row 36 " : "null"));
    CHECK(contains(error_of([&] { solve(solver, good, sines(36)); }), "update_values failed"));
    solver.update_values(good.values.data());
    CHECK(solve(solver, good, sines(36)).converged());
  }
}

TEST_CASE("a rank may have no rows, and no arrays") {
  const Sparse a = tridiagonal(3, -1, 2, -1);
  const std::array offsets{0, 2, 5, 7};
  const std::array columns{0, 1, 0, 1, 2, 1, 2};
  const Vector values{2, -1, -1, 2, -1, -1, 2};
  const int* const none = nullptr;
  const Vector b(on_last_rank() ? 3 : 0, 1);
  Vector x(b.size());
  for (const Precond precond :
       {Precond::jacobi, Precond::block_jacobi, Precond::chebyshev, Precond::ilu}) {
    Solver solver(team(),
                  on_last_rank() ? Rows(3, offsets.data(), columns.data(), values.data())
                                 : Rows(0, none, none, nullptr),
                  {.precond = precond});
    std::ranges::fill(x, 0);
    CHECK(solver.solve(b.data(), x.data()).converged());
    CHECK(relative_error(gather(x), {1.5, 2, 1.5}) < 1e-8);
  }
}

TEST_CASE("a solver made from a communicator keeps its own team alive") {
  const Share share(grid(5));
  std::optional<Solver> solver;
  {
    MPI_Comm mine = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &mine);
    solver.emplace(mine, share.rows(), SolverOptions{.team = {.backend = team().info().backend}});
    MPI_Comm_free(&mine);
  }
  CHECK(solver->team().local_workers() == 1);
  CHECK(relative_residual(grid(5), sines(25), solve(*solver, share, sines(25)).x) <= 1e-8);
}

TEST_CASE("a solver may outlive MPI") {
  // Destroyed after main's MPI_Finalize. A hang or a crash there fails the whole run.
  static std::optional<Solver> survivor;
  const Share share(grid(4));
  survivor.emplace(Team(team_options()), share.rows());
  CHECK(solve(*survivor, share, sines(16)).converged());
}

TEST_CASE("the caller's floating-point traps neither fire nor change") {
  const Sparse a = from_dense({{0, 1}, {-1, 0}});
  const Share share(a);
  const Vector b = share.of({1, 0});
  Vector x(share.count);
  constexpr int kTraps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  std::feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(kTraps);
  const int before = fegetexcept();
  const std::string error =
      error_of([&] { const Solver divides(team(), share.rows(), {.precond = Precond::jacobi}); });
  const Report report = Solver(Team(team_options()), share.rows()).solve(b.data(), x.data());
  const int after = fegetexcept();
  fedisableexcept(kTraps);
  CHECK(after == before);
  CHECK(contains(error, "row 1 "));
  CHECK(report.converged());
}

TEST_CASE("many set-ups leave no memory behind", "[long]") {
  const Share share(grid(4));
  const std::size_t before = stats().bytes;
  const int count = team().info().workers == 1 ? 1000 : 50;
  for (int k = 0; k < count; ++k) const Solver solver(team(), share.rows());
  CHECK(stats().bytes == before);
}

TEST_CASE("many solves in a row neither hang nor differ", "[long]") {
  const Share share(grid(6));
  Solver solver(team(), share.rows(), {.method = Method::cg, .precond = Precond::jacobi});
  const Vector first = solve(solver, share, sines(36)).x;
  const int count = team().info().loop == LoopMode::while_node ? 1000 : 20;
  int same = 0;
  for (int k = 0; k < count; ++k) same += solve(solver, share, sines(36)).x == first ? 1 : 0;
  CHECK(same == count);
}

TEST_CASE("running out of memory anywhere in set-up is an error on all, and does no harm") {
  const Sparse a = grid(20);
  const Share share(a);
  const SolverOptions options{.method = Method::gmres,
                              .precond = GENERATE(Precond::chebyshev, Precond::ilu)};
  const std::size_t held = stats().bytes;
  const std::size_t needed = solve(a, sines(400), options).peak_bytes;
  for (std::size_t sixteenths = 0; sixteenths < 14; ++sixteenths) {
    if (on_last_rank()) stats().limit = held + needed * sixteenths / 16;
    const std::string error = error_of([&] { const Solver solver(team(), share.rows(), options); });
    stats().limit = std::numeric_limits<std::size_t>::max();
    CHECK((contains(error, "out of memory") && contains(error, "needed")));
    CHECK(stats().bytes == held);
  }
  CHECK(solve(grid(4), sines(16)).converged());
}

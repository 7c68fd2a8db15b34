#include <algorithm>
#include <cmath>
#include <future>
#include <random>

#include "precond/direct/analysis.hpp"
#include "precond/direct/factorisation.hpp"
#include "solver/rank_solver.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

using namespace rondo;
using namespace rondo::test;
using detail::Factorisation;

namespace {

SolverOptions direct_under(const std::string& method) {
  return {.tree = {{"method", method}, {"precond", "direct"}}};
}

/// Skew, and so with no diagonal.
Sparse random_skew(int n, int entries_a_row) {
  std::mt19937 random(n);
  Sparse a(n);
  for (int i = 0; i < n; ++i) {
    for (int k = 0; k < entries_a_row; ++k) {
      const int j = k == 0 ? (i + 1) % n : static_cast<int>(random() % n);
      if (j != i) a[j][i] = -(a[i][j] = std::uniform_real_distribution(0.5, 2.0)(random));
    }
  }
  return a;
}

Sparse with_wild_rows(Sparse a) {
  for (int i = 0; auto& row : a) {
    const double scale = std::pow(10.0, 40 * std::sin(++i));
    for (auto& entry : row) entry.second *= scale;
  }
  return a;
}

detail::WholeMatrix whole_of(const Sparse& a) {
  detail::WholeMatrix whole{static_cast<int>(a.size())};
  for (int i = 0; i < whole.order; ++i) {
    for (const auto& [j, value] : a[i]) {
      whole.rows.push_back(i + 1);
      whole.columns.push_back(static_cast<int>(j + 1));
      whole.values.push_back(value);
    }
  }
  return whole;
}

struct Factored {
  int deficiency;
  Vector x;  ///< For b = A sin.
};

Factored factor_alone(const Sparse& a) {
  Factorisation factors(whole_of(a));
  CHECK(factors.factor(whole_of(a), Factorisation::InDoubt::keep));
  Vector x = times(a, sines(a.size()));
  factors.solve(x);
  return {factors.deficiency(), x};
}

}  // namespace

TEST_CASE("a build without MUMPS says so when direct is named") {
  const std::string error = error_of([] { solve(grid(3), sines(9), direct_under("gmres")); });
  CHECK((detail::has_direct() ? error.empty() : contains(error, "built without")));
}

TEST_CASE("direct solves in one step under every method, in a stream loop") {
  if (!detail::has_direct()) return;
  const Sparse a = scaled(grid(9), GENERATE(1, -1));
  for (const char* method : {"cg", "pipecg", "bicgstab", "gmres", "minres", "richardson"}) {
    CAPTURE(method);
    const Solved solved = solve(a, times(a, sines(81)), direct_under(method));
    CHECK((solved.converged() && solved.iterations == 1 && solved.loop == LoopMode::stream));
    CHECK(relative_error(solved.x, sines(81)) < 1e-13);
  }
  const Sparse saddle = saddle_point(6);
  CHECK(solve(saddle, sines(saddle.size()), direct_under("minres")).iterations == 1);
}

TEST_CASE("direct pivots, whatever the diagonal and the scale of the rows") {
  if (!detail::has_direct()) return;
  for (const Sparse& a : {saddle_point(8), random_skew(300, 3), with_wild_rows(grid(12, 30)),
                          from_dense({{0, 2}, {3, 0}}), from_dense({{5}})}) {
    CAPTURE(a.size());
    const Solved solved = solve(a, times(a, sines(a.size())), direct_under("richardson"));
    CHECK((solved.converged() && solved.iterations == 1));
    CHECK(relative_error(solved.x, sines(a.size())) < 1e-10);
  }
}

TEST_CASE("direct follows new values, also where they lose their symmetry or their diagonal") {
  if (!detail::has_direct()) return;
  const Share share(grid(10));
  Solver solver(team(), share.rows(), direct_under("richardson"));
  solver.set_option("remember", "0");
  solve(solver, share, sines(100));
  Sparse hollow = grid(10, 1);
  for (int i = 0; i < 100; i += 2) hollow[i][i] = 0;
  for (const Sparse& a : {scaled(grid(10), 3), grid(10, 1), with_wild_rows(hollow)}) {
    solver.update_values(Share(a).values.data());
    const Solved solved = solve(solver, share, times(a, sines(100)));
    CHECK((solved.converged() && solved.iterations == 1));
    CHECK(relative_error(solved.x, sines(100)) < 1e-10);
  }
}

TEST_CASE("direct counts the null pivots of a singular matrix, and solves a consistent system") {
  if (!detail::has_direct()) return;
  const Sparse floating = scaled(grid(30, 0, true), 0.1);
  Sparse repeated = grid(8, 1), no_column = grid(8, 1);
  repeated[3] = repeated[40];
  repeated[9] = repeated[41];
  for (auto& row : no_column) row.erase(20);
  for (const auto& [a, deficiency] : {std::pair(floating, 1),
                                      {repeated, 2},
                                      {transpose_of(repeated), 2},
                                      {no_column, 1},
                                      {transpose_of(no_column), 1},
                                      {random_skew(51, 3), 1}}) {
    CAPTURE(a.size(), deficiency);
    const Factored found = factor_alone(a);
    CHECK(found.deficiency == deficiency);
    CHECK(relative_residual(a, times(a, sines(a.size())), found.x) < 1e-12);
  }
  SolverOptions options = direct_under("cg");
  options.null_space.constant = GENERATE(false, true);
  const Solved solved = solve(floating, times(floating, sines(900)), options);
  CHECK((solved.converged() && solved.iterations == 1));
}

TEST_CASE("direct does not take a small pivot for a null one") {
  if (!detail::has_direct()) return;
  Sparse a = grid(20, 0, true);
  a[0][0] += 1e-9;
  for (const Sparse& nearly_singular : {a, with_wild_rows(a)}) {
    const Factored found = factor_alone(nearly_singular);
    CHECK(found.deficiency == 0);
    CHECK(relative_error(found.x, sines(400)) < 1e-3);
  }
}

TEST_CASE("direct as a coarse solver does as well as dense, also on a singular level") {
  if (!detail::has_direct()) return;
  const Sparse a = scaled(grid(40, 0, GENERATE(false, true)), 0.1);
  const auto with = [&](const char* coarse) {
    return solve(a, times(a, sines(1600)),
                 {.tree = {{"method", "cg"}, {"precond.coarse", coarse}}});
  };
  const Solved solved = with("direct");
  CHECK((solved.converged() && solved.amg->levels.size() > 1));
  CHECK(solved.iterations <= with("dense").iterations + 1);
}

TEST_CASE("direct serves within a block preconditioner") {
  if (!detail::has_direct()) return;
  Sparse a = grid(8, 1);
  for (int i = 0; i < 64; i += 2) std::erase_if(a[i], [](auto entry) { return entry.first % 2; });
  const OptionTree tree{{"method", "gmres"}, {"precond", "fields"}, {"precond.each", "direct"}};
  const Solved solved = solve(a, sines(64), {.block_size = 2, .tree = tree});
  CHECK((solved.converged() && solved.iterations == 1 && solved.loop == LoopMode::stream));
}

TEST_CASE("direct takes over an analysis, and gives its transpose") {
  if (!detail::has_direct()) return;
  const Sparse a = grid(6, 1);
  const Vector b = times(transpose_of(a), sines(36));
  const Vector alone = factor_alone(a).x;
  const Vector ax = times(a, sines(36));
  detail::RankSolver solver(team(), {Share(a).rows()}, {.precond = Precond::none});
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    solver.solver_of(worker.local_id()).system().expand();
    detail::Operator& op = solver.solver_of(worker.local_id()).a();
    detail::SumWorkspace sums(worker, false);
    const detail::MatrixTraits traits;
    detail::Problem problem{op, sums, &traits};
    problem.analysis = detail::analyse_for_direct(problem);
    EXPECT(problem.analysis->fits() && problem.analysis->factor_entries() >= 156);
    OptionTree tree{{"precond.type", "direct"}};
    const auto m = detail::make_part(problem, {tree, "precond"});
    EXPECT(!problem.analysis->is_for(*op.matrix()) && m->deficiency() == 0);

    const Index n = op.rows();
    const auto own = [&](const Vector& whole) {
      return Vector(whole.begin() + op.first_row(), whole.begin() + op.first_row() + n);
    };
    Vector both = own(b);
    for (const double entry : own(ax)) both.push_back(entry);
    const Buffer<double> r(worker.queue(), both);
    Buffer<double> z(worker.queue(), 2 * n);
    m->transposed(problem, {tree, "precond"})->apply(r.data(), z.data());
    m->apply(r.data() + n, z.data() + n);
    const Vector result = worker.queue().read(z);
    for (Index i = 0; i < n; ++i) {
      EXPECT(std::fabs(result[i] - own(sines(36))[i]) < 1e-13);
      EXPECT(result[n + i] == own(alone)[i]);  // The team changes no bit.
    }
  }));
}

TEST_CASE("factorisations in several threads give the bits that they give alone") {
  if (!detail::has_direct()) return;
  const std::vector matrices{random_skew(1600, 6), random_skew(300, 4), saddle_point(20)};
  std::vector<std::future<Factored>> at_once;
  at_once.reserve(matrices.size());
  for (const Sparse& a : matrices)
    at_once.push_back(std::async(std::launch::async, factor_alone, a));
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    const Vector x = at_once[k].get().x;
    CHECK(x == factor_alone(matrices[k]).x);
    CHECK(relative_error(x, sines(x.size())) < 1e-9);
  }
}

TEST_CASE("where MUMPS would end the process, it returns a failure") {
  if (!detail::has_direct()) return;
  const detail::WholeMatrix a = whole_of(from_dense(std::vector(40, Vector(40, 1.0))));
  const auto mumps = detail::new_mumps();
#ifdef __SANITIZE_ADDRESS__
  const __lsan::ScopedDisabler unchecked;  // It frees nothing on its way to `exit`.
#endif
  CHECK(mumps->analyse({a.order, a.rows, a.columns, a.values.data()}, {.dissects = true}) ==
        detail::Mumps::Result::failed);
}

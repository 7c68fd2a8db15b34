// Parts within parts.

#include <cmath>

#include "op/block_operator.hpp"
#include "precond/direct/analysis.hpp"
#include "solver/rank_solver.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

Vector precondition(Solver& solver, const Share& share, const Vector& r) {
  Vector z(share.count, NAN);
  solver.apply_preconditioner(share.of(r).data(), z.data());
  return gather(z);
}

std::string error_for(const OptionTree& tree) {
  return error_of([&] { solve(grid(6), sines(36), {.tree = tree}); });
}

}  // namespace

TEST_CASE("trees of parts solve, follow new values, and are one graph", "[quick]") {
  const auto [most_iterations, tree] = GENERATE(
      std::pair(9, OptionTree{{"method", "cg"}, {"precond.smoother.type", "ilu"}}),
      std::pair(14, OptionTree{{"method", "gmres"},
                               {"precond.coarse.type", "bicgstab"},
                               {"precond.coarse.max-iters", "6"},
                               {"precond.coarse.precond", "jacobi"}}),
      std::pair(16, OptionTree{{"method", "gmres"},
                               {"precond", "cg"},
                               {"precond.max-iters", "3"},
                               {"precond.precond", "chebyshev"}}),
      std::pair(30, OptionTree{{"method", "richardson"}, {"precond", "amg"}}),
      std::pair(
          7,
          OptionTree{{"precond", "gmres"}, {"precond.max-iters", "2"}, {"precond.precond", "amg"}}),
      std::pair(14, OptionTree{{"method", "pipecg"},
                               {"precond.smoother", "richardson"},
                               {"precond.smoother.max-iters", "2"},
                               {"precond.smoother.precond", "spai0"}}),
      std::pair(14, OptionTree{{"precond.coarse", "amg"}, {"precond.coarse.coarse-rows", "10"}}));
  CAPTURE(most_iterations, tree.rbegin()->first);
  const Sparse a = grid(20);
  const Share share(a);
  Solver solver(team(), share.rows(), {.tree = tree});
  const Solved solved = solve(solver, share, sines(400));
  CHECK((solved.converged() && solved.attempts.size() == 1));
  CHECK(solved.iterations <= most_iterations);
  CHECK(relative_residual(a, sines(400), solved.x) <= 1.001e-8);
  CHECK(solved.loop == team().info().loop);
  CHECK(solve(a, sines(400), {.tree = solved.solver}).x == solved.x);

  Sparse later = scaled(a, 3);
  for (std::int64_t i = 0; i < 400; ++i) later[i][i] += 0.01 * static_cast<double>(i % 7);
  solver.update_values(Share(later).values.data());
  const Solved again = solve(solver, share, sines(400));
  CHECK((again.converged() && again.reused == Reused::pattern));
  CHECK(again.iterations <= most_iterations);
  CHECK(relative_residual(later, sines(400), again.x) <= 1.001e-8);
}

TEST_CASE("every part can be a smoother and a coarse solver, also where workers have no rows") {
  for (const auto& [name, type] : detail::part_types()) {
    if (name == "user" || name == "none" || (name == "direct" && !detail::has_direct())) continue;
    // A scalar problem has no blocks.
    if (name == "ams" || name == "cpr" || name == "fields" || name == "schur") continue;
    for (const std::string place : {"precond.smoother", "precond.coarse"}) {
      CAPTURE(place, type.name);
      OptionTree tree{{"method", "gmres"}, {"precond.coarse-rows", "8"}, {place, name}};
      if (type.make_method != nullptr)
        tree.insert({{place + ".precond", "jacobi"}, {place + ".max-iters", "2"}});
      const Solved solved = solve(grid(7), sines(49), {.tree = tree});
      CHECK((solved.converged() && solved.iterations < 25 && solved.amg->levels.size() > 1));
    }
  }
}

TEST_CASE("a user's function can be an inner method's preconditioner") {
  const Function copy{
      [](Worker& worker, View<const double> r, View<double> z) { worker.queue().copy(z, r); },
      true};
  const Solved solved =
      solve(grid(7), sines(49),
            {.preconditioner = copy, .tree = {{"precond", "cg"}, {"precond.precond", "user"}}});
  CHECK(solved.converged());
  CHECK(solved.x == solve(grid(7), sines(49),
                          {.tree = {{"precond", "cg"},
                                    {"precond.precond", "richardson"},
                                    {"precond.precond.max-iters", "1"}}})
                        .x);
}

TEST_CASE("an inner method is the outer one with a limit, and survives an exact solve") {
  const Sparse a = grid(7);
  for (const std::string name : {"cg", "pipecg", "bicgstab", "gmres", "minres", "richardson"}) {
    CAPTURE(name);
    const Solved outer = solve(
        a, sines(49), {.tree = {{"method", name}, {"precond", "jacobi"}, {"max-iters", "4"}}});
    const Solved inner = solve(a, sines(49),
                               {.tree = {{"method", "richardson"},
                                         {"max-iters", "1"},
                                         {"precond", name},
                                         {"precond.max-iters", "4"},
                                         {"precond.precond", "jacobi"}}});
    CHECK(relative_error(inner.x, outer.x) < 1e-12);
    const Solved exact = solve(tridiagonal(9, 0, 3, 0), sines(9),
                               {.tree = {{"precond", name}, {"precond.precond", "jacobi"}}});
    CHECK((exact.converged() && exact.iterations == 1));
  }
}

TEST_CASE("the worked example is a preconditioner with a key", "[quick]") {
  const Sparse a = tridiagonal(20, -1, 4, -1);
  const Share share(a);
  Solver solver(team(), share.rows(), {.tree = {{"precond", "spai0"}, {"precond.weight", "0.5"}}});
  CHECK(precondition(solver, share, Vector(20, 1))[7] == Approx(0.5 * 4 / 18));
  const Solved solved = solve(solver, share, sines(20));
  CHECK(solved.converged());
  CHECK(std::string(to_string(solved.preconditioner)) == "spai0");
  CHECK(solved.solver ==
        OptionTree{{"method.type", "cg"}, {"precond.type", "spai0"}, {"precond.weight", "0.5"}});
  CHECK(contains(describe_parts(), "`spai0`"));
}

TEST_CASE("a preconditioner by itself is one linear map, at any scale") {
  const Sparse a = grid(14);
  const Share share(a);
  for (const std::string name :
       {"none", "jacobi", "chebyshev", "ilu", "amg", "dense", "richardson"}) {
    CAPTURE(name);
    Solver solver(team(), share.rows(), {.tree = {{"precond", name}}});
    const Vector z = precondition(solver, share, sines(196));
    Vector sum = precondition(solver, share, Vector(196, 1));
    Vector both = sines(196);
    for (int i = 0; i < 196; ++i) sum[i] += z[i], both[i] += 1;
    CHECK(relative_error(precondition(solver, share, both), sum) < (name == "amg" ? 1e-5 : 1e-13));
    CHECK(precondition(solver, share, scaled(sines(196), 0x1p-300)) == scaled(z, 0x1p-300));
    CHECK(precondition(solver, share, Vector(196)) == Vector(196));
    if (name == "dense") CHECK(relative_residual(a, sines(196), z) < 1e-13);
    Vector in_place = share.of(sines(196));
    solver.apply_preconditioner(in_place.data(), in_place.data());
    CHECK(gather(in_place) == z);
  }
  Solver nonlinear(team(), share.rows(), {.tree = {{"precond", "cg"}}});
  CHECK(contains(error_of([&] { precondition(nonlinear, share, sines(196)); }), "linear map"));
}

TEST_CASE("an operator applies to a block") {
  for (const double wind : {0, 1}) {
    const Sparse a = grid(5, wind);
    detail::RankSolver solver(team(), {Share(a).rows()}, {});
    REQUIRE_NOTHROW(team().run([&](Worker& worker) {
      detail::Operator& op = solver.solver_of(worker.local_id()).a();
      const Index n = op.rows();
      Vector ones_and_twos(n, 1);
      ones_and_twos.resize(2 * n, 2);
      const Buffer<double> x(worker.queue(), ones_and_twos);
      Buffer<double> y(worker.queue(), 2 * n);
      const auto block = op.for_columns(2);
      const detail::Columns<double> two{2};
      worker.barrier();
      block->apply(two.moved_to(x.data(), n), two.moved_to(y.data(), n));
      const Vector result = worker.queue().read(y);
      const Vector sums = times(a, Vector(25, 1));
      for (Index i = 0; i < n; ++i) {
        EXPECT(std::fabs(result[i] - sums[op.first_row() + i]) < 1e-14 &&
               result[n + i] == 2 * result[i]);
      }
    }));
  }
}

TEST_CASE("a tree that is wrong is refused with its path and the reason") {
  CHECK(contains(error_for({{"precond.smother.type", "ilu"}}),
                 "'precond.smother'; did you mean precond.smoother?"));
  CHECK(contains(error_for({{"precond", "ilu"}, {"precond.sweeps", "2"}}),
                 "'precond.sweeps' for ilu"));
  CHECK(contains(error_for({{"precond.coarse", "gmers"}}), "precond.coarse: 'gmers' is none of"));
  CHECK(contains(error_for({{"precond.coarse", "cg"}, {"precond.coarse.max-iters", "0"}}),
                 "precond.coarse.max-iters: '0'"));
  CHECK(contains(error_for({{"precond.max-iters", "3"}}), "precond.type must be"));
  CHECK(contains(error_for({{"method.matching", "true"}}), "no key 'method.matching'"));
  CHECK(contains(error_for({{"precond.sweeps.type", "3"}, {"precond.sweeps.sweeps", "3"}}),
                 "one value"));
  CHECK(contains(error_for({{"method", "cg"}, {"precond.coarse", "gmres"}}),
                 "needs a linear preconditioner, and gmres at precond.coarse is not"));
  CHECK(contains(error_for({{"precond", "minres"}, {"precond.precond", "cg"}}),
                 "minres at precond needs a linear"));
  CHECK(contains(error_for({{"method", "cg"}, {"precond.matching", "true"}}), "unsymmetric"));
  CHECK(
      contains(error_for({{"reproducible", "true"}, {"precond", "cg"}, {"precond.precond", "ilu"}}),
               "precond.precond: ilu depends on the partition"));
  CHECK(contains(error_for({{"precond", "gmres"},
                            {"precond.max-iters", "50"},
                            {"precond.precond", "cg"},
                            {"precond.precond.max-iters", "50"}}),
                 "steps in all"));
}

TEST_CASE("flat options are short for keys, and a new type drops the old one's") {
  const Solved flat = solve(grid(14), sines(196), {.precond = Precond::amg, .amg = {.sweeps = 3}});
  CHECK(flat.solver.at("precond.sweeps") == "3");
  CHECK(flat.x == solve(grid(14), sines(196), {.tree = {{"precond.sweeps", "3"}}}).x);

  SolverOptions options;
  options.set("precond.smoother", "ilu");
  options.set("precond.type", "amg");
  options.set("method.restart", "7");
  CHECK((options.tree.size() == 1 && options.restart == 7));
  options.set("precond", "jacobi");
  CHECK((options.tree.empty() && options.precond == Precond::jacobi));
}

#include "rondo/runtime/launch.hpp"
#include "support/catch.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

void give_nans(Worker& worker, View<const double>, View<double> y) {
  for_each(worker.queue(), std::ssize(y), [=] RONDO_HD(std::int64_t i) { y[i] = NAN; });
}

}  // namespace

TEST_CASE("NaNs do not hide a stop from a solve of fixed length", "[stop]") {
  const Share share(grid(8));
  Solver solver(team(), share.rows(),
                {.method = Method::cg,
                 .preconditioner = {give_nans, true},
                 .reproducible = GENERATE(false, true)});
  const std::atomic<int> flag = team().rank() == 0;
  Progress progress{.stop = &flag};
  solver.watch(&progress);
  const Vector b(share.count, 1);
  Vector x(share.count);
  CHECK(solver.solve(b.data(), x.data(), Tolerances{.fixed_iterations = true}).status ==
        Status::stopped);
}

TEST_CASE("one rank's flag stops every method, and the next solve is as if it had not", "[stop]") {
  const Method method =
      GENERATE(Method::cg, Method::pipecg, Method::bicgstab, Method::gmres, Method::minres);
  const bool reproducible = GENERATE(false, true);
  CAPTURE(to_string(method), reproducible);
  const Sparse a = grid(16);
  const Share share(a);
  const SolverOptions options{.method = method,
                              .precond = Precond::jacobi,
                              .tolerances = {.max_iterations = 20},
                              .reproducible = reproducible};
  Solver solver(team(), share.rows(), options);
  std::atomic<int> flag = team().rank() == team().info().ranks - 1;
  Progress progress{.stop = &flag};
  solver.watch(&progress);
  const Vector b = share.of(sines(a.size()));
  Vector x;
  const auto run = [&] {
    x.assign(share.count, 0);
    return solver.solve(b.data(), x.data());
  };

  const Report stopped = run();
  CHECK(stopped.status == Status::stopped);
  CHECK(stopped.iterations < 16);
  CHECK(std::abs(stopped.relative_residual - relative_residual(a, sines(a.size()), gather(x))) <
        1e-12);
  flag = 0;
  CHECK(run().status != Status::stopped);
  CHECK(gather(x) == solve(a, sines(a.size()), options).x);
}

TEST_CASE("a flag stops the set-up of the next attempt", "[stop]") {
  const Share share(tridiagonal(33, -33, 64, -33));  // b'Ab = 0, so CG takes no step.
  TeamOptions options = team_options();
  options.loop = team().info().loop;  // The sums of the resident loop lose their last bit.
  Solver solver(Team(options), share.rows(), {.expected_solves = 1});
  const std::atomic<int> flag = team().rank() == team().info().ranks - 1;
  Progress progress{.stop = &flag};
  solver.watch(&progress);
  const Vector b(share.count, 1);
  Vector x(share.count);
  const Report report = solver.solve(b.data(), x.data());
  CHECK(report.status == Status::stopped);
  REQUIRE(report.attempts.size() == 1);
  CHECK(report.attempts[0].status != Status::stopped);
  CHECK(std::abs(report.relative_residual - 1) < 1e-15);
  CHECK(x == Vector(share.count));
  solver.watch(nullptr);
  CHECK(solver.solve(b.data(), x.data()).converged());
}

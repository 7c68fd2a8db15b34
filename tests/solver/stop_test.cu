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
  CHECK(stopped.iterations <= 1);
  CHECK(std::abs(stopped.relative_residual - relative_residual(a, sines(a.size()), gather(x))) <
        1e-12);
  flag = 0;
  CHECK(run().status != Status::stopped);
  CHECK(gather(x) == solve(a, sines(a.size()), options).x);
}

TEST_CASE("a flag stops the set-up of the next attempt", "[stop]") {
  const bool all_watch = GENERATE(true, false);
  const Share share(tridiagonal(33, -33, 64, -33));  // b'Ab = 0, so CG takes no step.
  // Else a team of GPUs starts with ILU, and the sums of the resident loop lose their last bit.
  SolverOptions options{.expected_solves = 1};
  options.reproducible = true;
  Solver solver(team(), share.rows(), options);
  std::atomic<int> flag = team().rank() == team().info().ranks - 1;
  Progress progress{.stop = &flag};
  if (all_watch || flag != 0) solver.watch(&progress);
  const Vector b(share.count, 1);
  Vector x(share.count);
  const Report report = solver.solve(b.data(), x.data());
  CHECK(report.status == Status::stopped);
  REQUIRE(report.attempts.size() == 1);
  CHECK(report.attempts[0].status != Status::stopped);
  CHECK(std::abs(report.relative_residual - 1) < 1e-15);
  CHECK(x == Vector(share.count));
  flag = 0;
  CHECK(solver.solve(b.data(), x.data()).converged());
}

TEST_CASE("a flag stops the set-up that a solve has to start with", "[stop]") {
  const bool transposes = GENERATE(false, true);
  const Share share(grid(16, 0.5));
  Solver solver(team(), share.rows(), {.precond = Precond::jacobi});
  if (!transposes) solver.set_option("precond", "amg");
  std::atomic<int> flag = team().rank() == 0;
  Progress progress{.stop = &flag};
  if (flag != 0) solver.watch(&progress);
  const Vector b(10 * share.count, 1);
  Vector x(b.size());
  const auto run = [&] {
    return solver.solve_together(10, b.data(), x.data(), Tolerances{.transpose = transposes});
  };
  for (const Report& report : run()) {
    CHECK(report.status == Status::stopped);
    CHECK(report.iterations == 0);
    CHECK(std::isnan(report.relative_residual));
  }
  CHECK(x == Vector(b.size()));
  flag = 0;
  for (const Report& report : run()) CHECK(report.converged());
}

#include <thread>

#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

TEST_CASE("a callback sees the iterations on the caller's thread, and ends the solve", "[stop]") {
  const bool throws = GENERATE(false, true);
  const Share share(grid(16));
  Solver solver(team(), share.rows(), {.method = Method::richardson, .precond = Precond::jacobi});
  const bool decides = team().rank() == team().info().ranks - 1;
  const std::thread::id caller = std::this_thread::get_id();
  bool is_on_caller = true;
  bool claims_zero = false;
  Progress progress{.callback = [&](std::int64_t iterations, double residual) {
    claims_zero |= iterations == 0 && residual == 0;
    is_on_caller &= std::this_thread::get_id() == caller;
    if (!decides || iterations == 0) return false;
    if (throws) throw Error(ErrorKind::failure, "enough");
    return true;
  }};
  solver.watch(&progress);
  const Vector b(share.count, 1);
  Vector x(share.count);
  const Tolerances endless{.max_iterations = 1'000'000'000, .fixed_iterations = true};
  Status status = Status::stopped;
  CHECK(error_of([&] { status = solver.solve(b.data(), x.data(), endless).status; }) ==
        (throws && decides ? "enough" : ""));
  CHECK(status == Status::stopped);
  CHECK(is_on_caller);
  CHECK(!claims_zero);
  CHECK(progress.iterations > 0);

  solver.watch(nullptr);
  CHECK(solver.solve(b.data(), x.data(), Tolerances{.rtol = 1e-2}).converged());
}

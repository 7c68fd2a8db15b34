// The solver with a caller's own device arrays, streams and kernels.

#include "rondo/runtime/launch.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/system.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

constexpr std::int64_t kEach = 12;

/// tridiag(-1, 3, -1), with `kEach` rows a worker and the neighbours' ends by messages.
void apply_stencil(Worker& worker, View<const double> x, View<double> y, View<double> ends) {
  {
    Communicator::Group group = worker.comm().group();
    for (const int side : {0, 1}) {
      const int other = worker.id() + 2 * side - 1;
      if (other < 0 || other == worker.team_size()) continue;
      group.send(x.subview(side * (kEach - 1), 1), other);
      group.receive(ends.subview(side, 1), other);
    }
  }
  for_each(worker.queue(), kEach, [=] RONDO_HD(std::int64_t i) {
    y[i] = 3 * x[i] - (i > 0 ? x[i - 1] : ends[0]) - (i + 1 < kEach ? x[i + 1] : ends[1]);
  });
}

void multiply_by(Queue& queue, double factor, View<const double> x, View<double> y) {
  for_each(queue, std::ssize(x), [=] RONDO_HD(std::int64_t i) { y[i] = factor * x[i]; });
}

RONDO_HD double diagonal_entry(std::int64_t i) { return i == 0 ? 1e12 : static_cast<double>(i); }

void apply_diagonal(Queue& queue, View<const double> x, View<double> y) {
  for_each(queue, std::ssize(x), [=] RONDO_HD(std::int64_t i) { y[i] = diagonal_entry(i) * x[i]; });
}

/// Takes a while on a GPU, so that a solver that does not wait for it reads zeros.
void fill_slowly(Queue& queue, View<double> b, int spins) {
  for_each(queue, std::ssize(b), [=] RONDO_HD(std::int64_t i) {
    double one = 0;
    for (int k = 0; k < spins; ++k) one = 0.5 * one + 0.5;
    b[i] = one;
  });
}

}  // namespace

TEST_CASE("a user's operator and preconditioner work, recorded or not") {
  const int here = team().local_workers();
  const int n = static_cast<int>(kEach) * team().info().workers;
  const Sparse a = tridiagonal(n, -1, 3, -1);
  const Share share(a);
  std::vector<Buffer<double>> ends(here);
  for (int k = 0; k < here; ++k) ends[k] = {team().worker(k).queue(), Vector{0, 0}};
  const bool capturable = GENERATE(true, false);
  const MatrixFree stencil{std::vector(here, kEach),
                           {[&](Worker& worker, View<const double> x, View<double> y) {
                              apply_stencil(worker, x, y, ends[worker.local_id()]);
                            },
                            capturable}};
  const Function third{[](Worker& worker, View<const double> r, View<double> z) {
                         multiply_by(worker.queue(), 1.0 / 3, r, z);
                       },
                       capturable};

  for (const SolverOptions& options :
       {SolverOptions{}, SolverOptions{.method = Method::cg, .preconditioner = third},
        SolverOptions{.method = Method::pipecg},
        SolverOptions{.method = Method::minres, .precond = Precond::chebyshev},
        SolverOptions{.method = Method::bicgstab}}) {
    Solver solver(team(), stencil, options);
    const Vector b = share.of(sines(n));
    Vector x(b.size());
    std::vector<const double*> bs;
    std::vector<double*> xs;
    for (int k = 0; k < here; ++k) {
      bs.push_back(&b[k * kEach]);
      xs.push_back(&x[k * kEach]);
    }
    const Report report = solver.solve(bs, xs);
    CHECK(report.converged());
    CHECK(report.loop == (capturable ? team().info().loop : LoopMode::stream));
    CHECK(relative_residual(a, sines(n), gather(x)) <= 1e-8);
    CHECK(contains(error_of([&] { solver.update_values(bs); }), "operator"));
  }
  CHECK(solve(a, sines(n), {.preconditioner = third}).preconditioner == Precond::user);
  CHECK(contains(error_of([&] { const Solver solver(team(), stencil, {.precond = Precond::ilu}); }),
                 "needs a matrix"));
}

TEST_CASE("a function's heavy rows hide nothing, and its false null space is refused", "[truth]") {
  const int here = team().local_workers();
  const Function diagonal{[](Worker& worker, View<const double> x, View<double> y) {
                            apply_diagonal(worker.queue(), x, y);
                          },
                          true};
  const MatrixFree a{std::vector(here, kEach), diagonal};
  Vector b(kEach);
  for (std::int64_t i = 0; i < kEach; ++i) b[i] = diagonal_entry(i);
  Vector x(here * kEach);
  std::vector<double*> xs(here);
  for (int k = 0; k < here; ++k) xs[k] = &x[k * kEach];
  const std::vector<const double*> bs(here, b.data());
  CHECK(Solver(team(), a).solve(bs, xs).converged());
  CHECK(relative_error(x, Vector(x.size(), 1)) < 1e-6);
  CHECK(contains(
      error_of([&] { Solver(team(), a, {.null_space = {.constant = true}}).solve(bs, xs); }),
      "null space to zero"));
}

TEST_CASE("a preconditioner that gives NaN ends the solve with a finite x") {
  const Function broken{[](Worker& worker, View<const double> r, View<double> z) {
                          multiply_by(worker.queue(), NAN, r, z);
                        },
                        true};
  for (const Method method :
       {Method::cg, Method::pipecg, Method::bicgstab, Method::gmres, Method::minres}) {
    const Solved solved = solve(grid(5), sines(25), {.method = method, .preconditioner = broken});
    CHECK(solved.status == Status::not_finite);
    CHECK(solved.x == Vector(25));
  }
}

TEST_CASE("a caller's device arrays are read in its stream's order, and left as they were") {
  const Sparse a = grid(10);
  const Share share(a);
  Queue callers(team().worker(0).device());
  Buffer<std::int32_t> offsets(callers, share.offsets);
  Buffer<std::int64_t> columns(callers, share.columns);
  Buffer<double> values(callers, share.values);
  Buffer<double> b(callers, Vector(share.count));
  Buffer<double> padded(callers, Vector(share.count + 2, 7));
  const Rows rows(share.count, offsets.data(), columns.data(), values.data());
  if (team().worker(team().local_workers() - 1).device() != callers.device()) {
    CHECK(contains(error_of([&] { Solver(team(), rows); }), "give a block for each GPU"));
    return;
  }
  Solver solver(team(), rows, {.streams = {callers.native()}});
  CHECK(callers.read(values) == share.values);
  callers.zero(values);  // The solver has its own copy.

  fill_slowly(callers, b, on_gpu() ? 2'000'000 : 100);
  CHECK(solver.solve(b.data(), padded.data() + 1).converged());
  const Vector x = callers.read(padded);
  CHECK((x.front() == 7 && x.back() == 7));
  CHECK(callers.read(b) == Vector(share.count, 1));
  CHECK(relative_residual(a, Vector(100, 1), gather({x.begin() + 1, x.end() - 1})) <= 1e-8);
}

// The projection of a method's work, and how a method goes on after it has given way.

#include "solver/candidate.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"

using namespace rondo;
using namespace rondo::detail;
using namespace rondo::test;

namespace {

/// The iteration at which a residual of `norm(k)` gives way; 0 if it reaches 1e-8 first.
template <class Norm>
std::int64_t gives_way_at(Budget budget, Norm norm, bool is_scaled = false) {
  RateWatch watch;
  watch.budget = budget;
  for (double k = 1; norm(k) > 1e-8; ++k) {
    const bool is_due = is_scaled ? watch.count(1e-9, norm(k)) : watch.count(norm(k), 0);
    if (is_due && watch.review(1e-8, 1e-8)) return watch.done;
  }
  return 0;
}

}  // namespace

TEST_CASE("a method gives way once its projected iterations exceed the budget") {
  const auto in_400 = [](double k) { return std::pow(1e-8, k / 400); };
  const auto resting = [](double) { return 1.0; };
  CHECK(gives_way_at({400, 400}, in_400) == 0);
  for (const bool is_scaled : {false, true}) {
    const std::int64_t at = gives_way_at({200, 200}, in_400, is_scaled);
    CHECK((at > 50 && at < 70));
  }
  CHECK(gives_way_at({400, 400}, resting) < 130);
  CHECK(gives_way_at({INFINITY, 10}, in_400) == 0);
  CHECK(gives_way_at({INFINITY, 10}, resting) == 8);
  CHECK(gives_way_at({.iterations = 200, .trial = 400}, in_400) == 0);
  CHECK(gives_way_at({.iterations = 390, .repeats = 1}, in_400) > 0);
}

TEST_CASE("a method that has given way goes on with its Krylov space") {
  const Method method = GENERATE(Method::cg, Method::pipecg, Method::minres, Method::bicgstab);
  const Precond precond = GENERATE(Precond::jacobi, Precond::chebyshev);
  INFO(to_string(method) << " with " << to_string(precond));
  const LoopMode asked = team().info().loop;
  const bool may_reside = asked == LoopMode::while_node && team().info().workers == 1;
  REQUIRE_NOTHROW(team().run([&](Worker& worker) {
    Queue& queue = worker.queue();
    const GlobalIndex rows = 400;
    const int workers = worker.team_size();
    const GlobalIndex first = rows * worker.id() / workers;
    const GlobalIndex count = rows * (worker.id() + 1) / workers - first;
    std::vector<std::int64_t> offsets{0}, columns;
    std::vector<double> values;
    for (GlobalIndex i = first; i < first + count; ++i) {
      for (GlobalIndex j = std::max<GlobalIndex>(i - 1, 0); j < std::min(i + 2, rows); ++j) {
        columns.push_back(j);
        values.push_back(i == j ? 2.02 : -1);
      }
      offsets.push_back(std::ssize(columns));
    }
    const Buffer<std::int64_t> own_offsets(queue, offsets), own_columns(queue, columns);
    const Buffer<double> own_values(queue, values), b(queue, std::vector<double>(count, 1));
    Buffer<double> x(queue, count);
    const SolverOptions options;
    const RawRows raw{own_offsets.view(), own_columns.view(), own_values.view()};
    LinearSystem system(options,
                        std::make_unique<Assembly>(worker, partition_of(worker, count), raw),
                        nullptr, {}, {});
    const Candidate one({method, precond}, options, system,
                        may_reside ? LoopMode::resident : asked);

    const auto solve = [&](const Budget& budget, int& pauses) {
      queue.zero(x);
      Request request{.b = b.data(), .x = x.data(), .rtol = 1e-8, .limits = {1000, 1000}};
      request.watch.budget = budget;
      for (;; ++pauses) {
        worker.barrier();
        const Outcome outcome = one.iteration->solve(request);
        EXPECT(!request.continues || outcome.relative_residual <= request.relative_residual);
        if (outcome.status == Status::converged) return outcome.watch.done;
        EXPECT(outcome.status == Status::too_slow);
        request.watch = outcome.watch;
        request.continues = true;
        request.relative_residual = outcome.relative_residual;
        request.scaled_residual = outcome.scaled_residual;
      }
    };
    int pauses = 0;
    const std::int64_t unbroken = solve({}, pauses);
    EXPECT(pauses == 0);
    const std::int64_t broken = solve({0, 0}, pauses);
    EXPECT(pauses >= 3);
    EXPECT(broken <= unbroken + (method == Method::bicgstab ? unbroken / 4 : 1));
  }));
}

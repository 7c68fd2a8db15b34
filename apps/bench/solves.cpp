// Whole solves with the defaults, on one device, of the systems that the command line names.

#include <limits>

#include "bench.hpp"
#include "runtime/fail.hpp"
#include "system.hpp"

namespace rondo::bench {
namespace {

/// What a solve by CG must read and write if nothing stays in a cache; 0 for any other.
double bytes_of(System& system, const Report& report) {
  const bool is_jacobi = report.preconditioner == Precond::jacobi;
  if (report.attempts.size() > 1 || report.method != Method::cg || !(is_jacobi || report.amg)) {
    return 0;
  }
  const double vector = sizeof(double) * static_cast<double>(report.rows);
  const double matrix = system.solver().a().matrix()->product_bytes(sizeof(double));
  const double two_residuals = 2 * (matrix + 3 * vector);
  if (report.loop == LoopMode::resident) return two_residuals + matrix + 9 * vector;
  const double iteration =
      matrix + (is_jacobi
                    ? 11 * vector
                    : 10 * vector + system.solver().iteration().preconditioner().bytes_moved());
  return two_residuals + 13 * vector + static_cast<double>(report.iterations) * iteration;
}

/// The fastest of three, each set up from scratch, as with `rondo solve --repeat 3`.
void whole_solve(benchmark::State& state, const std::string& name, std::int64_t expected_solves) {
  System system({.devices = 1}, name);
  if (system.team().info().workers > 1) reject("whole solves are timed on one rank");
  Report best{.seconds = {.solve = std::numeric_limits<double>::infinity()}};
  const auto cost = [&](const Report& report) {
    return report.seconds.solve + (expected_solves == 1 ? report.seconds.setup : 0);
  };
  while (state.KeepRunning()) {
    for (int repeat = 0; repeat < 3; ++repeat) {
      system.set_up({.expected_solves = expected_solves});
      const Report report = system.solve();
      if (!report.converged()) reject("{} ended as {}", name, to_string(report.status));
      if (cost(report) < cost(best)) best = report;
    }
    state.SetIterationTime(cost(best));
  }
  static const double bandwidth = copy_bandwidth(system.team().worker(0).queue());
  const double bytes = bytes_of(system, best);
  state.counters = {{"setup_ms", 1e3 * best.seconds.setup},
                    {"solve_ms", 1e3 * best.seconds.solve},
                    {"steps", static_cast<double>(best.iterations)},
                    {"bytes", bytes},
                    {"copy_share", bytes / best.seconds.solve / bandwidth}};
  state.SetLabel(fmt::format("{}, {}", to_string(best.preconditioner), to_string(best.loop)));
}

}  // namespace

void register_solves(const std::string& name) {
  for (const auto& [kind, solves] : {std::pair("first/", 1), {"again/", 1000}}) {
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps it.
    benchmark::RegisterBenchmark((kind + name).c_str(), whole_solve, name, solves)
        ->Iterations(1)
        ->UseManualTime()
        ->Unit(benchmark::kMillisecond);
  }
}

}  // namespace rondo::bench

// Benchmarks of all ranks together, on either backend.

#include <array>
#include <cmath>

#include "bench.hpp"
#include "runtime/stream.hpp"
#include "system.hpp"

namespace rondo::bench {
namespace {

constexpr int kIterations = 20;

/// What the rank's first worker enqueues in an iteration. Only a `stream` loop enqueues each anew.
void count_an_iteration(benchmark::State& state, System& system) {
  Worker& worker = system.team().worker(0);
  const detail::QueueStats& stats = *detail::stream_of(worker.queue())->stats;
  const auto after = [&](int iterations) {
    system.solve(iterations);
    const Communicator::Tally& tally = worker.comm().tally();
    return std::array<std::int64_t, 3>{
        stats.kernels, tally.sends, tally.all_reduces + tally.all_gathers + stats.sums_in_kernels};
  };
  const auto start = after(1);
  const auto one = after(1);
  const auto two = after(2);
  for (int k = 0; const char* const name : {"kernels", "messages", "collectives"}) {
    state.counters[name] = static_cast<double>(two.at(k) - one.at(k) - (one.at(k) - start.at(k)));
    ++k;
  }
}

/// An iteration of CG on `poisson7`, where each device has a box of about that side.
void team_iteration(benchmark::State& state, Precond precond) {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto devices = static_cast<int>(state.range(1));
  const auto size = std::llround(static_cast<double>(state.range(0)) * std::cbrt(ranks * devices));
  const std::string name = "poisson7:" + std::to_string(size);
  {
    System counted({.devices = devices, .loop = LoopMode::stream}, name, gallery::Cut::boxes);
    counted.set_up({.method = Method::cg, .precond = precond});
    count_an_iteration(state, counted);
  }
  System system({.devices = devices}, name, gallery::Cut::boxes);
  system.set_up({.method = Method::cg, .precond = precond});
  const Report first = system.solve(kIterations);
  while (state.KeepRunning()) {  // The slowest rank's.
    state.SetIterationTime(system.solve(kIterations).seconds.solve / kIterations);
  }
  const TeamInfo& team = system.team().info();
  state.counters["ranks"] = ranks;
  state.counters["rows"] = static_cast<double>(first.rows);
  state.SetLabel(std::string(to_string(team.backend)) + ", " + to_string(team.transport));
}

void on_boxes(benchmark::internal::Benchmark* runs) {
  runs->ArgNames({"box", "devices"})->Args({32, 1})->Args({128, 1})->Args({32, 4})->Iterations(3);
  runs->UseManualTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(team_iteration, jacobi, Precond::jacobi)->Apply(on_boxes);
BENCHMARK_CAPTURE(team_iteration, amg, Precond::amg)->Apply(on_boxes);

}  // namespace
}  // namespace rondo::bench

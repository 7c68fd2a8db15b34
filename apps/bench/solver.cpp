#include <cmath>
#include <stdexcept>

#include "baseline_cg.hpp"
#include "bench.hpp"
#include "runtime/gpu.hpp"
#include "runtime/stream.hpp"
#include "system.hpp"

namespace rondo::bench {
namespace {

/// A generated system on this rank's GPU, with a method and Jacobi.
struct Bench {
  Bench(const std::string& name, std::int64_t size, Method method,
        std::optional<LoopMode> loop = {})
      : system({.gpus = {own_gpu()}, .loop = loop}, name + ":" + std::to_string(size),
               gallery::Cut::slabs, MPI_COMM_SELF) {
    system.set_up({.method = method, .precond = Precond::jacobi});
  }

  /// The seconds of the whole call, for exactly so many iterations from zero.
  double solve(int iterations) {
    system.solve(iterations);
    return system.call_seconds();
  }

  detail::DeviceGuard current{Device::cuda(own_gpu())};
  System system;
  Queue& queue = system.team().worker(0).queue();
};

/// The time is of one iteration, with the solve's start and end spread over all.
void jacobi_cg_iteration(benchmark::State& state) {
  if (skip_without_gpu(state)) return;
  constexpr int kIterations = 200;
  Bench bench("diffusion7", state.range(0), Method::cg);
  Buffer<double> theirs(bench.queue, bench.system.x().size());
  compare(
      state, [&] { return bench.solve(kIterations) / kIterations; },
      "cuSPARSE and cuBLAS in a host loop",
      [&] {
        return baseline_cg(bench.queue, bench.system.rows(), bench.system.b().data(), theirs.data(),
                           kIterations) /
               kIterations;
      });
  const auto middle = [&](const Buffer<double>& x) {
    return bench.queue.read(x.view().subview(x.size() / 3, 1))[0];
  };
  if (!(std::fabs(middle(bench.system.x()) / middle(theirs) - 1) < 1e-6))
    throw std::runtime_error("the two iterates differ");
}

/// `speedup` is the share of copy bandwidth, for `vectors` reads and writes of a vector and
/// `products` reads of the matrix an iteration.
void against_copy(benchmark::State& state, Method method, double vectors, int products) {
  if (skip_without_gpu(state)) return;
  constexpr int kIterations = 120;
  Bench bench("convection7", state.range(0), method);
  const double bytes = vectors * sizeof(double) * static_cast<double>(bench.system.x().size()) +
                       products * bench.system.solver().a().matrix()->product_bytes(sizeof(double));
  compare(
      state, [&] { return bench.solve(kIterations) / kIterations; },
      "a device copy of as many bytes", [&] { return bytes / copy_bandwidth(bench.queue); });
  state.counters["bytes"] = bytes;
}

void bicgstab_iteration(benchmark::State& state) { against_copy(state, Method::bicgstab, 25, 2); }

// A basis of 15.5 vectors on average is read twice. The passes around that move 9 vectors.
void gmres30_iteration(benchmark::State& state) {
  against_copy(state, Method::gmres, 2 * 15.5 + 9, 1);
}

/// What a solve with a new right-hand side costs beside its iterations: the time at zero on the
/// line through short and long solves. Each is the mean of four lengths, as a trip holds four
/// iterations.
void round_overhead(benchmark::State& state) {
  if (skip_without_gpu(state)) return;
  constexpr double kShort = 10.5;
  constexpr double kLong = 70.5;
  Bench bench("poisson7", state.range(0), Method::cg,
              state.range(1) != 0 ? LoopMode::resident : LoopMode::while_node);
  const auto solve = [&](double mean) {
    double seconds = 0;
    for (const double offset : {-1.5, -0.5, 0.5, 1.5})
      seconds += bench.solve(static_cast<int>(mean + offset));
    return seconds / 4;
  };
  const auto iteration = [&] { return (solve(kLong) - solve(kShort)) / (kLong - kShort); };
  const detail::QueueStats& stats = *detail::stream_of(bench.queue)->stats;
  const GraphExec& graph = bench.system.solver().iteration().graph();
  const std::size_t allocations = stats.allocations;
  const std::int64_t graphs = graph.instantiations() + graph.updates();
  compare(
      state, [&] { return std::max(solve(kShort) - kShort * iteration(), 0.0); }, "one iteration",
      iteration);
  state.counters["no_iterations_us"] =
      1e6 * std::min({bench.solve(0), bench.solve(0), bench.solve(0)});
  state.counters["allocations"] = static_cast<double>(stats.allocations - allocations);
  state.counters["graphs_built"] =
      static_cast<double>(graph.instantiations() + graph.updates() - graphs);
}

void on_grids(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("grid")->UseManualTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK(jacobi_cg_iteration)
    ->Apply(on_grids)
    ->Arg(32)
    ->Arg(64)
    ->Arg(128)
    ->Arg(256)
    ->Iterations(3);
BENCHMARK(bicgstab_iteration)->Apply(on_grids)->Arg(128)->Iterations(3);
BENCHMARK(gmres30_iteration)->Apply(on_grids)->Arg(128)->Iterations(3);
BENCHMARK(round_overhead)
    ->ArgNames({"grid", "resident"})
    ->Args({32, 0})
    ->Args({32, 1})
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond)
    ->Iterations(31);

}  // namespace
}  // namespace rondo::bench

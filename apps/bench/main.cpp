#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <vector>

#include "bench.hpp"
#include "comm/mpi_link.hpp"
#include "comm/placement.hpp"
#include "rondo/comm/team.hpp"
#include "rondo/runtime/buffer.hpp"
#include "runtime/gpu.hpp"
#include "runtime/wait.hpp"

namespace rondo::bench {
namespace {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double largest_of_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

class SilentReporter : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>&) override {}
};

std::string describe_gpu() {
  if (gpu_count() == 0) return "none, so what needs one is skipped: " + detail::why_no_gpu();
  return detail::gpu_facts(0).name + ", CUDA " + detail::cuda_version();
}

}  // namespace

bool skip_without_gpu(benchmark::State& state) {
  if (largest_of_ranks(gpu_count() == 0 ? 1 : 0) == 0) return false;
  const std::string reason = gpu_count() == 0 ? detail::why_no_gpu() : "another rank has no GPU";
  state.SkipWithError(("skipped: " + reason).c_str());
  return true;
}

int own_gpu() {
  static const int ordinal =
      Team({.backend = Backend::cuda, .devices = 1, .transport = TransportKind::mpi})
          .worker(0)
          .device()
          .ordinal;
  return ordinal;
}

double seconds_of(const std::function<void()>& work) {
  const auto start = Clock::now();
  work();
  return seconds_since(start);
}

double copy_bandwidth(Queue& queue) {
  constexpr int kCopies = 5;
  const std::size_t bytes = std::size_t{1} << (queue.device().is_gpu() ? 30 : 27);
  Buffer<std::byte> from(queue, bytes);
  Buffer<std::byte> to(queue, bytes);
  queue.zero(from);
  queue.zero(to);
  queue.synchronize();
  return 2.0 * kCopies * static_cast<double>(bytes) / seconds_of([&] {
           for (int k = 0; k < kCopies; ++k) queue.copy(to, from);
           queue.synchronize();
         });
}

void compare(benchmark::State& state, const Side& rondo, const std::string& baseline_name,
             const Side& baseline) {
  rondo();
  baseline();
  std::vector<double> ours;
  std::vector<double> theirs;
  while (state.KeepRunning()) {
    state.SetIterationTime(ours.emplace_back(largest_of_ranks(rondo())));
    theirs.push_back(largest_of_ranks(baseline()));
  }
  state.counters["rondo_us"] = 1e6 * median(ours);
  state.counters["baseline_us"] = 1e6 * median(theirs);
  state.counters["speedup"] = median(theirs) / median(ours);
  state.SetLabel("against " + baseline_name);
}

}  // namespace rondo::bench

int main(int argc, char** argv) try {
  rondo::detail::prepare_cuda(setenv, 2);  // Any benchmark may start CUDA.

  rondo::detail::start_mpi();
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::vector<char*> arguments(argv, argv + argc);
  std::string no_file = "--benchmark_out=";
  if (rank > 0) arguments.push_back(no_file.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  const auto is_option = [](const char* argument) { return argument[0] == '-'; };
  arguments.resize(count);
  if (std::any_of(arguments.begin() + 1, arguments.end(), is_option)) {
    benchmark::ReportUnrecognizedArguments(count, arguments.data());
    return 2;
  }
  if (count > 1) benchmark::ClearRegisteredBenchmarks();
  std::for_each(arguments.begin() + 1, arguments.end(), rondo::bench::register_solves);
  benchmark::AddCustomContext("ranks", std::to_string(ranks));
  benchmark::AddCustomContext("gpu", rondo::bench::describe_gpu());
  rondo::bench::SilentReporter silence;
  benchmark::RunSpecifiedBenchmarks(rank == 0 ? nullptr : &silence);
  benchmark::Shutdown();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "rondo-bench: %s\n", error.what());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

#include "rondo/comm/reduce.hpp"

#include <stdexcept>

#include "bench.hpp"
#include "runtime/cuda/check.hpp"

namespace rondo::bench {
namespace {

struct SetToOne {
  double* x;
  RONDO_HD void operator()(std::int64_t i) const { x[i] = 1; }
};

void reduce_doubles(benchmark::State& state) {
  if (skip_without_gpu(state)) return;
  const std::int64_t count = state.range(0);
  Team(MPI_COMM_SELF, {.gpus = {own_gpu()}}).run([&](Worker& worker) {
    Queue& queue = worker.queue();
    Buffer<double> x(queue, count);
    Buffer<double> sums(queue, 2);
    for_each(queue, count, SetToOne{x.data()});
    ReduceWorkspace<double> workspace(worker);
    std::size_t bytes = 0;
    const auto cub_sum = [&](void* scratch) {
      RONDO_CUDA(cub::DeviceReduce::Sum, scratch, bytes, std::as_const(x).data(), sums.data() + 1,
                 count, queue.native());
    };
    cub_sum(nullptr);
    Buffer<std::byte> scratch(queue, bytes);

    const auto side = [&](const std::function<void()>& enqueue) -> Side {
      constexpr int kInARow = 10;
      return [&queue, enqueue] {
        return seconds_of([&] {
                 for (int k = 0; k < kInARow; ++k) enqueue();
                 queue.synchronize();
               }) /
               kInARow;
      };
    };
    compare(state, side([&] { reduce(workspace, x, sums.data()); }), "cub::DeviceReduce::Sum",
            side([&] { cub_sum(scratch.data()); }));
    if (queue.read(sums) != std::vector<double>(2, count))
      throw std::runtime_error("a sum is wrong");
  });
}

BENCHMARK(reduce_doubles)
    ->Arg(1 << 28)
    ->Iterations(20)
    ->UseManualTime()
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace rondo::bench

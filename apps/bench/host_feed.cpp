#include "rondo/runtime/host_feed.hpp"

#include <numeric>
#include <stdexcept>

#include "bench.hpp"
#include "rondo/runtime/buffer.hpp"
#include "runtime/cuda/check.hpp"
#include "runtime/gpu.hpp"

namespace rondo::bench {
namespace {

void upload_1GiB(benchmark::State& state, std::optional<HostAccess> way) {
  if (skip_without_gpu(state)) return;
  std::vector<int> host((std::size_t{1} << 30) / sizeof(int));
  std::iota(host.begin(), host.end(), 0);
  const detail::DeviceGuard guard(Device::cuda(own_gpu()));
  Queue queue(Device::cuda(own_gpu()));
  Buffer<int> fed(queue, host.size());
  Buffer<int> copied(queue, host.size());
  HostFeed feed(queue, way);
  const auto plain_copy = [&] {
    RONDO_CUDA(cudaMemcpy, copied.data(), host.data(), host.size() * sizeof(int),
               cudaMemcpyHostToDevice);
    RONDO_CUDA(cudaStreamSynchronize, nullptr);
  };
  compare(
      state, [&] { return seconds_of([&] { feed.upload(fed.view(), host.data()); }); },
      std::string("cudaMemcpy; ") + to_string(feed.access()),
      [&] { return seconds_of(plain_copy); });
  if (queue.read(fed) != host) throw std::runtime_error("the upload is wrong");
}

void few_runs(benchmark::internal::Benchmark* runs) {
  runs->Iterations(5)->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(upload_1GiB, auto, std::nullopt) -> Apply(few_runs);
BENCHMARK_CAPTURE(upload_1GiB, registered, HostAccess::registered)->Apply(few_runs);
BENCHMARK_CAPTURE(upload_1GiB, staged, HostAccess::staged)->Apply(few_runs);

}  // namespace
}  // namespace rondo::bench

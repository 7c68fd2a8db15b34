#include "rondo/runtime/launch.hpp"

#include <numeric>

#ifdef __CUDACC__
#include <cooperative_groups.h>
#endif

#include "rondo/runtime/graph.hpp"
#include "runtime/fixture.hpp"
#include "runtime/gpu.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

struct WriteRank {
  RONDO_HD void operator()(const LaunchConfig& config, View<int> out, int offset) const {
    const auto rank = static_cast<std::size_t>(config.thread_rank());
    if (rank < out.size()) out[rank] = static_cast<int>(rank) + offset;
  }
};

void add_up(Queue& queue, const Buffer<int>& in, const Pinned<int>& out) {
  const auto sum = [] RONDO_HD(View<const int> from, View<int> to) { to[0] = from[0] + from[1]; };
  launch(queue, {}, sum, in, out);
}

Ints counting(int count, int first) {
  Ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

}  // namespace

TEST_CASE("a functor learns its thread from the configuration") {
  Queue queue(test_device());
  Buffer<int> out(queue, 720);
  launch(queue, {.grid = {2, 3, 4}, .block = {5, 3, 2}}, WriteRank{}, out, 1);
  CHECK(queue.read(out) == counting(720, 1));
  launch(queue, LaunchConfig::covering(720, 512), WriteRank{}, out, 2);
  CHECK(queue.read(out) == counting(720, 2));
  launch(queue, {.block = 720, .priority = -1}, WriteRank{}, out, 3);
  CHECK(queue.read(out) == counting(720, 3));
}

TEST_CASE("owners arrive in a kernel as views") {
  Queue queue(test_device());
  const Buffer<int> in(queue, Ints{3, 4});
  const Pinned<int> out(queue, 1);
  add_up(queue, in, out);
  queue.synchronize();
  CHECK(out[0] == 7);
}

TEST_CASE("a described launch runs when it is submitted, to a stream or a graph") {
  Queue queue(test_device());
  Buffer<int> x(queue, Ints{0});
  const auto add = describe_launch({}, Add{x.data(), 5});
  CHECK(queue.read(x) == Ints{0});
  add(queue);
  GraphExec graph(capture(queue, add));
  CHECK(queue.read(x) == Ints{5});
  graph.launch(queue);
  CHECK(queue.read(x) == Ints{10});
}

TEST_CASE("for_each visits each index once") {
  Queue queue(test_device());
  for (const int count : {0, 1, 257, 1000003}) {
    Buffer<int> x(queue, count + 1);
    queue.zero(x);
    for_each(queue, count, Add{x.data(), 1});
    Ints expected(count, 1);
    expected.push_back(0);
    CHECK((queue.read(x) == expected));
  }
}

TEST_CASE("a fork follows its parent, which follows the join") {
  Queue queue(test_device());
  constexpr int kCount = 1 << 20;
  Buffer<int> x(queue, kCount);
  Buffer<int> y(queue, kCount);
  const auto diamond = [&](Queue& trunk) {
    trunk.zero(x);
    for_each(trunk, kCount, Add{x.data(), 1});
    Queue branch = trunk.fork();
    for_each(branch, kCount, Add{x.data(), 2});
    trunk.zero(y);
    trunk.join(branch);
    trunk.copy(y, x);
    CHECK_REFUSED("each once", trunk.join(branch));
    CHECK_REFUSED("has been joined", branch.zero(x));
  };
  diamond(queue);
  CHECK((queue.read(y) == Ints(kCount, 3)));
  queue.zero(y);
  GraphExec(capture(queue, diamond)).launch(queue);
  CHECK((queue.read(y) == Ints(kCount, 3)));
}

TEST_CASE("an impossible configuration names its limit") {
  Queue queue(test_device());
  Buffer<int> out(queue, 1);
  const auto start = [&](const LaunchConfig& config) {
    launch(queue, config, WriteRank{}, out, 9);
  };
  CHECK_REFUSED("grid.x is 0", start({.grid = 0}));
  CHECK_REFUSED("grid.y is 65536; the limit is 1 to 65535", start({.grid = {1, 65536}}));
  CHECK_REFUSED("block.z is 65; the limit is 1 to 64", start({.block = {1, 1, 65}}));
  CHECK_REFUSED("2048 threads is over the limit of 1024", start({.block = {64, 32}}));
  CHECK_REFUSED("does not divide", start({.grid = 3, .cluster = 2}));
  if (on_gpu()) {
    CHECK_REFUSED("shared memory are over the limit of", start({.shared_bytes = 1 << 30}));
    CHECK_REFUSED("that run at once", start({.grid = 1 << 20, .cooperative = true}));
    CHECK_REFUSED("cluster of 64 blocks is over the limit", start({.grid = 64, .cluster = 64}));
    CHECK_REFUSED("priority is 7; the limit", start({.priority = 7}));
  } else {
    CHECK_REFUSED("has no shared memory", start({.shared_bytes = 8}));
    CHECK_REFUSED("has no cooperative launch", start({.cooperative = true}));
    CHECK_REFUSED("has no clusters", start({.grid = 2, .cluster = 2}));
  }
  start({});
  CHECK(queue.read(out) == Ints{9});
}

#ifdef __CUDACC__
namespace {

__global__ void with_config(LaunchConfig config, View<int> out) { WriteRank{}(config, out, 0); }

__global__ void __launch_bounds__(64) through_shared(View<int> out, int last) {
  extern __shared__ int room[];
  room[last - threadIdx.x] = static_cast<int>(threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = room[last + threadIdx.x + 1 - blockDim.x];
}

__global__ void count_blocks(View<int> out) {
  atomicAdd(&out[0], 1);
  cooperative_groups::this_grid().sync();
  out[1 + blockIdx.x] = out[0];
}

__global__ void cluster_size(View<int> out) {
#if __CUDA_ARCH__ >= 900
  out[blockIdx.x] = static_cast<int>(cooperative_groups::this_cluster().num_blocks());
#endif
}

void store_on_device(Queue& queue, Buffer<int>& out) {
  launch(
      queue, {}, [] __device__(View<int> to) { to[0] = 42; }, out);
}

}  // namespace

TEST_CASE("device code runs on a GPU, with every feature, and is refused on the host") {
  Queue queue(test_device());
  Buffer<int> out(queue, 4);
  if (!on_gpu()) {
    CHECK_REFUSED("cannot run a __global__", launch(queue, {}, with_config, out));
    CHECK_REFUSED("__device__ lambda", store_on_device(queue, out));
    return;
  }
  const auto gives = [&](const Ints& expected, const std::function<void(Queue&)>& work) {
    queue.zero(out);
    work(queue);
    CHECK(queue.read(out) == expected);
    queue.zero(out);
    GraphExec(capture(queue, work)).launch(queue);
    CHECK(queue.read(out) == expected);
  };
  constexpr int kOverDefault = 50 << 10;
  gives({0, 1, 2, 3}, describe_launch({.grid = 2, .block = 2}, with_config, out));
  gives({42, 0, 0, 0}, [&](Queue&) { store_on_device(queue, out); });
  gives({3, 2, 1, 0}, describe_launch({.block = 4, .shared_bytes = kOverDefault}, through_shared,
                                      out, kOverDefault / 4 - 1));
  gives({3, 3, 3, 3}, describe_launch({.grid = 3, .cooperative = true}, count_blocks, out));
  const auto in_pairs = describe_launch({.grid = 4, .cluster = 2}, cluster_size, out);
  if (detail::gpu_facts(0).clusters) {
    gives({2, 2, 2, 2}, in_pairs);
  } else {
    CHECK_REFUSED("over the limit of 1", in_pairs(queue));
  }
  CHECK_REFUSED("this kernel's limit of 64", launch(queue, {.block = 65}, through_shared, out, 0));
}

TEST_CASE("a queue works on the caller's stream, and leaves the caller's device current") {
  if (!on_gpu()) {
    CHECK_REFUSED("has no CUDA stream", Queue(Device::host(), nullptr));
    return;
  }
  REQUIRE(cudaSetDevice(gpu_count() - 1) == cudaSuccess);
  for (cudaStream_t stream : {cudaStream_t{}, cudaStreamPerThread}) {
    Queue queue(Device::cuda(0), stream);
    Buffer<int> x(queue, Ints{1});
    launch(queue, {}, Add{x.data(), 1});
    GraphExec(capture(queue, describe_launch({}, Add{x.data(), 1}))).launch(queue);
    CHECK(queue.native() == stream);
    CHECK(queue.read(x) == Ints{3});
    CHECK(detail::gpu_in_use() == gpu_count() - 1);
  }
  REQUIRE(cudaSetDevice(0) == cudaSuccess);
}
#endif

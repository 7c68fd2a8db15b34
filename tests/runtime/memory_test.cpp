#include <cstdlib>
#include <numeric>
#include <span>

#include "runtime/block_cache.hpp"
#include "runtime/fixture.hpp"
#include "runtime/host_access.hpp"
#include "runtime/stream.hpp"

using namespace rondo;
using namespace rondo::test;
using enum HostAccess;

TEST_CASE("buffers are poisoned, counted, and refused when memory runs out") {
  Queue queue(test_device());
  detail::QueueStats& stats = *detail::stream_of(queue)->stats;
  {
    Buffer<int> first(queue, 3);
    const Buffer<int> second = std::move(first);
    CHECK(queue.read(second) == Ints{-1, -1, -1});
    CHECK(stats.bytes.load() == 12);
    CHECK_REFUSED("cannot copy 3 elements into 2", queue.copy(Ints(2), second));
  }
  CHECK(stats.bytes.load() == 0);
  CHECK_REFUSED("no machine holds", Buffer<double>(queue, SIZE_MAX / 4));
  CHECK_REFUSED("out of memory", Buffer<char>(queue, std::size_t{1} << 50));
  stats.limit = 100;
  CHECK_REFUSED("needed 104 bytes", Buffer<int>(queue, 26));
  CHECK(queue.read(Buffer<int>(queue, Ints{1, 2})) == Ints{1, 2});
  CHECK_THROWS_AS(Queue(Device::cuda(gpu_count())), Error);
}

TEST_CASE("the way to host memory follows the device's attributes, then the clock") {
  const detail::GpuFacts coherent{
      .reads_pageable_memory = true, .is_coherent = true, .registers_host_memory = true};
  const detail::GpuFacts discrete{.name = "X100", .registers_host_memory = true};
  const detail::GpuFacts bare{.name = "X1"};
  const auto choose = [](const detail::GpuFacts& gpu, std::optional<HostAccess> forced,
                         std::optional<HostAccess> faster = std::nullopt) {
    return detail::choose_host_access(
        gpu, forced, [&](HostAccess way) { return way == faster.value() ? 1 : 2; });
  };
  CHECK(choose(coherent, {}) == in_place);
  CHECK(choose(bare, {}) == staged);
  const detail::GpuFacts with_hmm{.reads_pageable_memory = true};
  CHECK(choose(with_hmm, {}) == staged);
  CHECK(choose(with_hmm, in_place) == in_place);
  CHECK(choose(discrete, {}, registered) == registered);
  CHECK(choose(discrete, {}, staged) == staged);
  CHECK(choose(coherent, staged) == staged);
  CHECK(choose(discrete, registered) == registered);
  CHECK_REFUSED("'in-place' cannot be had on X100", choose(discrete, in_place));
  CHECK_REFUSED("'registered' cannot be had on X1", choose(bare, registered));
}

TEST_CASE("the environment forces the way to host memory") {
  Queue queue(test_device());
  setenv("RONDO_HOST_ACCESS", "staged", 1);
  CHECK(HostFeed(queue).access() == staged);
  setenv("RONDO_HOST_ACCESS", "quickly", 1);
  CHECK_REFUSED("use auto, in-place, registered or staged", HostFeed{queue});
  unsetenv("RONDO_HOST_ACCESS");
}

TEST_CASE("host arrays arrive whole in each way", "[large]") {
  const auto way =
      GENERATE(as<std::optional<HostAccess>>{}, std::nullopt, in_place, registered, staged);
  Queue queue(test_device());
  const auto facts =
      on_gpu() ? detail::gpu_facts(0) : detail::GpuFacts{.reads_pageable_memory = true};
  if ((way == in_place && !facts.reads_pageable_memory) ||
      (way == registered && !facts.registers_host_memory)) {
    CHECK_REFUSED("cannot be had", HostFeed(queue, way));
    return;
  }
  HostFeed feed(queue, way);
  CAPTURE(to_string(feed.access()));
  CHECK(feed.access() == way.value_or(feed.access()));

  // The last is two chunks and a part, so that a buffer is used again.
  for (const std::size_t count : {0, 1, 1001, 17000003}) {
    Ints all(count + 1);
    std::iota(all.begin(), all.end(), 0);
    const View<const int> host(all.data() + 1, count);
    Buffer<int> device(queue, count);
    const auto arrived = [&] {
      return std::ranges::equal(queue.read(device), std::span(all).subspan(1));
    };
    feed.upload(device.view(), host.data());
    CHECK(arrived());

    queue.zero(device);
    std::size_t next = 0;
    feed.for_each_chunk(host, [&](View<const int> chunk, std::size_t first) {
      CHECK(first == std::exchange(next, next + chunk.size()));
      CHECK((chunk.data() == host.data()) == (feed.access() == in_place));
      queue.copy(device.view().subview(first, chunk.size()), chunk);
    });
    CHECK(arrived());
    if (count == 0) continue;
    CHECK_REFUSED("enough", feed.for_each_chunk(host, [](View<const int>, std::size_t) {
      throw Error(ErrorKind::failure, "enough");
    }));
    CHECK(!detail::is_page_locked(host.data()));
  }
}

TEST_CASE("a cache of blocks keeps small ones, and only so many", "[memory]") {
  rondo::detail::BlockCache cache;
  std::vector<char> blocks(100);
  cache.note(blocks.data(), 1 << 21);
  REQUIRE(cache.put(blocks.data()) == std::vector<void*>{blocks.data()});
  cache.note(blocks.data(), 24);
  REQUIRE(cache.put(blocks.data()).empty());
  REQUIRE(cache.take(16) == nullptr);
  REQUIRE(cache.take(24) == blocks.data());
  REQUIRE(cache.take(24) == nullptr);
  std::size_t freed = 0;
  for (char& block : blocks) {
    cache.note(&block, 1 << 20);
    freed += cache.put(&block).size();
  }
  REQUIRE(freed > 0);
  REQUIRE(freed + cache.drain().size() == blocks.size());
}

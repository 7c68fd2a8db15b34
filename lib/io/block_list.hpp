#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <vector>

#include "io/entries.hpp"

namespace rondo::io {

/// Asks for huge pages too: faults on small ones take about 40% of the time of a large read.
template <class T>
void reserve_large(std::vector<T>& items, std::size_t count) {
  items.reserve(count);
  const std::size_t page = sysconf(_SC_PAGESIZE);
  void* start = items.data();
  std::size_t bytes = count * sizeof(T);
  if (std::align(page, page, start, bytes) != nullptr) madvise(start, bytes, MADV_HUGEPAGE);
}

/// Items in blocks, so that growing copies nothing, and a used block can go back to the system.
template <class Item>
struct BlockList {
  /// Items that a worker sends in one exchange.
  static constexpr std::size_t kStep = 1 << 16;
  /// 36 MiB: above 32, glibc returns a freed block at once.
  static constexpr std::size_t kBlock = (36 << 20) / (kStep * sizeof(Item)) * kStep;

  std::vector<std::vector<Item>> blocks;

  void add(const Item& item) {
    if (blocks.empty() || blocks.back().size() == kBlock) {
      reserve_large(blocks.emplace_back(), kBlock);
    }
    blocks.back().push_back(item);
  }

  [[nodiscard]] std::size_t size() const {
    return blocks.empty() ? 0 : (blocks.size() - 1) * kBlock + blocks.back().size();
  }
};

/// Items are taken so many at once, so that their cache misses can overlap.
constexpr std::size_t kMostInBatch = 64;

/// Collective. The items that `produce(emit)` emits are given to `take`, in batches, on the workers
/// that own their rows. A worker's own come first, with no waiting: in a sorted file they are
/// nearly all.
template <class Item, class Produce, class Take>
void send_to_owners(HostComm& comm, const Partition& partition, Produce produce, Take take) {
  constexpr std::size_t kStep = BlockList<Item>::kStep;
  constexpr std::size_t kBlock = BlockList<Item>::kBlock;
  const GlobalIndex first = partition.first(comm.id());
  const std::uint64_t count = partition.count(comm.id());
  std::array<Item, kMostInBatch> batch{};
  std::size_t held = 0;
  const auto keep = [&](const Item& item) {
    batch[held++] = item;
    if (held == kMostInBatch) take(std::span(batch).first(std::exchange(held, 0)));
  };
  BlockList<Item> strays;
  produce([&](const Item& item) {
    if (static_cast<std::uint64_t>(item.row - first) < count) {
      keep(item);
    } else {
      strays.add(item);
    }
  });

  const std::size_t mine = strays.size();
  const std::size_t most = comm.all_reduce<std::uint64_t>(mine, Operation::max);
  RowRouter<Item> router(comm, partition);
  for (std::size_t sent = 0; sent < most; sent += kStep) {
    for (std::size_t k = sent; k < std::min(sent + kStep, mine); ++k) {
      router.post(strays.blocks[sent / kBlock][k % kBlock]);
    }
    if (sent < mine && (sent + kStep) % kBlock == 0) {
      strays.blocks[sent / kBlock] = std::vector<Item>();
    }
    router.deliver(keep);
  }
  take(std::span(batch).first(held));
}

}  // namespace rondo::io

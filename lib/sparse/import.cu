#include "sparse/import.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "comm/host_comm.hpp"
#include "rondo/runtime/launch.hpp"

namespace rondo::detail {
namespace {

std::vector<std::byte> pick(Queue& queue, View<const Index> picks, const std::byte* items,
                            std::size_t item_bytes) {
  if (picks.empty()) return {};
  Buffer<std::byte> picked(queue, picks.size() * item_bytes);
  std::byte* const out = picked.data();
  for_each(queue, std::ssize(picked), [=] RONDO_HD(std::size_t at) {
    out[at] = items[picks[at / item_bytes] * item_bytes + at % item_bytes];
  });
  return queue.read(picked);
}

}  // namespace

Import::Import(Worker& worker, const Partition& partition, std::span<const GlobalIndex> wanted)
    : worker_(worker), own_count_(partition.count(worker.id())) {
  if (worker.team_size() == 1) return;
  Parcels<Index> requests;
  for (const GlobalIndex index : wanted) {
    const int owner = owners_.emplace_back(partition.owner(index));
    requests[owner].push_back(static_cast<Index>(index - partition.first(owner)));
  }
  std::vector<Index> picks;
  for (const auto& [asker, indices] : host_comm(worker).exchange(std::move(requests))) {
    askers_.push_back({asker, static_cast<Index>(indices.size())});
    picks.insert(picks.end(), indices.begin(), indices.end());
  }
  picks_ = {worker.queue(), picks};
}

void Import::fetch_bytes(const void* own, void* ghosts, std::size_t item_bytes) const {
  if (worker_.team_size() == 1) return;
  Queue& queue = worker_.queue();
  const auto picked = pick(queue, picks(), static_cast<const std::byte*>(own), item_bytes);
  Parcels<std::byte> answers;
  const std::byte* next = picked.data();
  for (const auto& [asker, count] : askers_) {
    answers[asker].assign(next, next + count * item_bytes);
    next += count * item_bytes;
  }
  answers = host_comm(worker_).exchange(std::move(answers));

  std::vector<std::byte> items;
  std::map<int, std::size_t> taken;
  for (auto run = owners_.begin(); run != owners_.end();) {
    const int owner = *run;
    const auto end = std::find_if(run, owners_.end(), [&](int other) { return other != owner; });
    const std::byte* const first = answers[owner].data() + taken[owner];
    const std::size_t bytes = item_bytes * (end - std::exchange(run, end));
    items.insert(items.end(), first, first + bytes);
    taken[owner] += bytes;
  }
  queue.copy(View(static_cast<std::byte*>(ghosts), items.size()), items);
}

}  // namespace rondo::detail

#include "sparse/exchange.hpp"

#include "runtime/ask.hpp"

namespace rondo::detail {
namespace {

std::map<int, std::int64_t> count_by_owner(Queue& queue, const Partition& partition,
                                           GhostsView ghosts) {
  std::map<int, std::int64_t> counts;
  if (ghosts.count == 0) return counts;
  const std::vector<std::int64_t> below =
      ask(queue, partition.starts(),
          [=] RONDO_HD(GlobalIndex start) { return ghosts.count_below(start); });
  for (int owner = 0; owner + 1 < std::ssize(below); ++owner) {
    if (below[owner + 1] > below[owner]) counts[owner] = below[owner + 1] - below[owner];
  }
  return counts;
}

/// Tells the owners which of their indices are wanted, and returns those that are wanted here.
Buffer<Index> request(const Scatter& to_owners, GhostsView ghosts, GlobalIndex first) {
  Queue& queue = to_owners.worker().queue();
  Buffer<GlobalIndex> wanted(queue, to_owners.received());
  Buffer<Index> picks(queue, wanted.size());
  Cargo cargo = Cargo::of(ghosts.list, wanted.data());
  cargo.picks = ghosts.places;
  to_owners.run(cargo);
  const GlobalIndex* const global = wanted.data();
  Index* const local = picks.data();
  for_each(queue, std::ssize(picks),
           [=] RONDO_HD(Offset k) { local[k] = static_cast<Index>(global[k] - first); });
  return picks;
}

}  // namespace

Exchange::Exchange(Worker& worker, Partition partition, GhostsView ghosts)
    : partition_(std::move(partition)),
      scatter_(
          Scatter::sending(worker, count_by_owner(worker.queue(), partition_, ghosts)).reversed()),
      picks_(request(scatter_.reversed(), ghosts, partition_.first(worker.id()))),
      places_(ghosts.places) {}

}  // namespace rondo::detail

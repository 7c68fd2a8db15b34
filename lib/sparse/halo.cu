#include "sparse/halo.hpp"

#include <algorithm>

#include "comm/host_comm.hpp"
#include "rondo/runtime/launch.hpp"

namespace rondo::detail {

Halo::Halo(Worker& worker, const Partition& partition, std::span<const GlobalIndex> ghosts)
    : worker_(worker), received_(worker.queue(), ghosts.size()) {
  Parcels<Index> wanted;
  for (Index k = 0; const GlobalIndex ghost : ghosts) {
    const int owner = partition.owner(ghost);
    if (sources_.empty() || sources_.back().worker != owner) sources_.push_back({owner, k, 0});
    ++sources_.back().count;
    ++k;
    wanted[owner].push_back(static_cast<Index>(ghost - partition.first(owner)));
  }
  const Parcels<Index> asked = host_comm(worker).exchange(std::move(wanted));
  const bool in_runs = std::all_of(asked.begin(), asked.end(), [](const auto& parcel) {
    return parcel.second.back() - parcel.second.front() + 1 == std::ssize(parcel.second);
  });
  std::vector<Index> picks;
  for (const auto& [target, rows] : asked) {
    targets_.push_back({target, in_runs ? rows.front() : static_cast<Index>(picks.size()),
                        static_cast<Index>(rows.size())});
    if (!in_runs) picks.insert(picks.end(), rows.begin(), rows.end());
  }
  picks_ = {worker.queue(), picks};
  packed_ = {worker.queue(), picks.size()};
}

template <class T>
void Halo::exchange(const T* own, const Overlap& overlap) {
  static_assert(sizeof(T) <= sizeof(double));
  T* const packed = reinterpret_cast<T*>(packed_.data());
  const Index* const picks = picks_.data();
  for_each(worker_.queue(), std::ssize(picks_),
           [=] RONDO_HD(Index k) { packed[k] = own[picks[k]]; });
  const T* const outgoing = picks_.empty() ? own : packed;
  T* const incoming = reinterpret_cast<T*>(received_.data());

  into_scratch(worker_.queue(), [&] {
    Communicator::Group group = worker_.comm().group();
    for (const Neighbour& to : targets_) group.send(View(outgoing + to.first, to.count), to.worker);
    for (const Neighbour& from : sources_) {
      group.receive(View(incoming + from.first, from.count), from.worker);
    }
    if (overlap.along) overlap.along(group);
    group.end(overlap.meanwhile);
  });
}

template void Halo::exchange(const double*, const Overlap&);
template void Halo::exchange(const float*, const Overlap&);

}  // namespace rondo::detail

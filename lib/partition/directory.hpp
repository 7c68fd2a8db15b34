#pragma once

// Reads and writes of a vector that is spread over the workers, by global index.

#include <span>
#include <vector>

#include "comm/host_comm.hpp"
#include "sparse/partition.hpp"

namespace rondo::partition {

/// Collective. The entries at `wanted` of the vector whose block here is `own`.
template <class T>
std::vector<T> look_up(HostComm& comm, const Partition& partition, std::span<const T> own,
                       std::span<const GlobalIndex> wanted) {
  Parcels<Index> questions;
  for (const GlobalIndex index : wanted) {
    const int owner = partition.owner(index);
    questions[owner].push_back(static_cast<Index>(index - partition.first(owner)));
  }
  Parcels<T> answers;
  for (const auto& [asker, places] : comm.exchange(std::move(questions))) {
    std::vector<T>& answer = answers[asker];
    for (const Index place : places) answer.push_back(own[place]);
  }
  answers = comm.exchange(std::move(answers));
  std::vector<T> found(wanted.size());
  for (std::size_t k = wanted.size(); k-- > 0;) {
    std::vector<T>& answer = answers[partition.owner(wanted[k])];
    found[k] = answer.back();
    answer.pop_back();
  }
  return found;
}

/// Collective. This worker's block of the vector that has `values[k]` at `targets[k]`.
template <class T>
std::vector<T> scatter(HostComm& comm, const Partition& partition, std::span<const T> values,
                       std::span<const GlobalIndex> targets) {
  struct Item {
    GlobalIndex index;
    T value;
  };
  Parcels<Item> items;
  for (std::size_t k = 0; k < targets.size(); ++k) {
    items[partition.owner(targets[k])].push_back({targets[k], values[k]});
  }
  std::vector<T> own(partition.count(comm.id()));
  for (const auto& [sender, some] : comm.exchange(std::move(items))) {
    for (const auto& [index, value] : some) own[index - partition.first(comm.id())] = value;
  }
  return own;
}

/// Collective. Each entry that `repeats` becomes the one before it, on whichever worker that is.
template <class T>
void repeat_previous(HostComm& comm, std::vector<T>& own, const std::vector<bool>& repeats) {
  struct Last {
    T value;
    bool exists;
  };
  Last last{};
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (!repeats[i]) last = {own[i], true};
  }
  const std::vector<Last> lasts = comm.all_gather(last);
  T value{};
  for (int other = 0; other < comm.id(); ++other) {
    if (lasts[other].exists) value = lasts[other].value;
  }
  for (std::size_t i = 0; i < own.size(); ++i) value = own[i] = repeats[i] ? value : own[i];
}

}  // namespace rondo::partition

#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "comm/host_comm.hpp"

namespace rondo::io {

/// Collective. Worker 0 calls `make(worker)` for each worker in order, and each gets its result.
/// They go out in groups, so that worker 0 holds a bounded amount however large the team is.
template <class T, class Make>
std::vector<T> scatter_from_root(HostComm& comm, Make make) {
  constexpr int kGroup = 16;
  std::vector<T> mine;
  for (int group = 0; group < comm.size(); group += kGroup) {
    Parcels<T> out;
    for (int to = group; comm.id() == 0 && to < std::min(group + kGroup, comm.size()); ++to) {
      (to == 0 ? mine : out[to]) = make(to);
    }
    for (auto& parcel : comm.exchange(std::move(out))) mine = std::move(parcel.second);
  }
  return mine;
}

}  // namespace rondo::io

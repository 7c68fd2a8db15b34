#pragma once

// How the workers of a node divide its cores: plain functions, so that they can be tested for
// machines that are not at hand.

#include <sched.h>

#include <bitset>
#include <vector>

namespace rondo::app {

using CoreSet = std::bitset<CPU_SETSIZE>;

/// The cores that a worker's rank may use, and those next to its GPU (none, if that is unknown).
struct CoreRequest {
  CoreSet allowed;
  CoreSet near;
  int node = 0;
};

/// A share of `allowed` for each worker of a node, and no core in two shares. A share is near the
/// worker's GPU unless no such core is left. It is empty where the workers outnumber their cores.
std::vector<CoreSet> assign_cores(const std::vector<CoreRequest>& requests);

}  // namespace rondo::app

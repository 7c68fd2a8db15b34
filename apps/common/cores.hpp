#pragma once

// How the workers of a node divide its cores: plain functions, so that they can be tested for
// machines that are not at hand.

#include <sched.h>

#include <bitset>
#include <string>
#include <vector>

namespace rondo::app {

using CpuSet = std::bitset<CPU_SETSIZE>;

/// Linux's notation, as in "0-15,32-47".
CpuSet parse_cpu_list(const std::string& text);
std::string cpu_list(const CpuSet& cpus);

/// The cores that a worker's rank may use, and those next to its GPU (none, if that is unknown).
struct Claim {
  CpuSet allowed;
  CpuSet near;
};

/// A share of `allowed` for each worker, and no core in two shares. A share is near the worker's
/// GPU unless no such core is left. It is empty where the workers outnumber their cores.
std::vector<CpuSet> deal_cores(const std::vector<Claim>& claims);

}  // namespace rondo::app

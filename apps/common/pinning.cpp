#include "pinning.hpp"

#include <fmt/core.h>

#include <fstream>
#include <numeric>

#include "comm/host_comm.hpp"
#include "runtime/gpu.hpp"

namespace rondo::app {
namespace {

/// Empty where the kernel has no such file.
CpuSet read_cpu_list(const std::string& path) {
  std::string text;
  std::ifstream(path) >> text;
  return parse_cpu_list(text);
}

CpuSet cpus_near(Device device) {
  if (!device.is_gpu()) return {};
  return read_cpu_list(fmt::format("/sys/bus/pci/devices/{}/local_cpulist",
                                   detail::gpu_facts(device.ordinal).pci_address));
}

/// Hardware threads of one core count as that core, which is named after the first of them.
std::size_t core_of_cpu(std::size_t cpu) {
  const CpuSet siblings = read_cpu_list(
      fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
  std::size_t first = 0;
  while (first < cpu && !siblings[first]) ++first;
  return first;
}

/// The shares of this rank's workers.
std::vector<CpuSet> deal_on_node(detail::MpiLink& node, const std::vector<Claim>& mine) {
  const std::vector<std::size_t> my_size{mine.size() * sizeof(Claim)};
  const auto sizes = detail::from_bytes<std::size_t>(node.all_gather(
      detail::to_bytes<std::size_t>(my_size), std::vector(node.size(), sizeof(std::size_t))));
  const std::vector<CpuSet> shares =
      deal_cores(detail::from_bytes<Claim>(node.all_gather(detail::to_bytes<Claim>(mine), sizes)));
  const auto before = static_cast<std::ptrdiff_t>(
      std::reduce(sizes.begin(), sizes.begin() + node.rank()) / sizeof(Claim));
  return {shares.begin() + before, shares.begin() + before + std::ssize(mine)};
}

}  // namespace

CpuSet allowed_cpus() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  CpuSet cpus;
  for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) cpus[cpu] = CPU_ISSET(cpu, &mask);
  return cpus;
}

void pin_workers(Team& team, detail::MpiLink& node) {
  const CpuSet allowed = allowed_cpus();
  std::map<std::size_t, std::size_t> cores;  // Of each allowed CPU.
  for (std::size_t cpu = 0; cpu < allowed.size(); ++cpu) {
    if (allowed[cpu]) cores[cpu] = core_of_cpu(cpu);
  }
  std::vector<Claim> claims(team.local_workers());
  for (int place = 0; Claim & claim : claims) {
    claim.near = cpus_near(team.worker(place++).device());
    for (const auto& [cpu, core] : cores) claim.allowed.set(core);
  }
  const std::vector<CpuSet> shares = deal_on_node(node, claims);
  team.run([&](Worker& worker) {
    cpu_set_t mask{};
    for (const auto& [cpu, core] : cores) {
      if (shares[worker.local_id()][core]) CPU_SET(cpu, &mask);
    }
    // A worker with no share, or one that the kernel refuses, stays where it may be.
    if (CPU_COUNT(&mask) > 0) sched_setaffinity(0, sizeof mask, &mask);
  });
}

}  // namespace rondo::app

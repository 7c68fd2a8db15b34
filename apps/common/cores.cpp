#include "cores.hpp"

#include <algorithm>
#include <numeric>
#include <sstream>
#include <tuple>

namespace rondo::app {

CpuSet parse_cpu_list(const std::string& text) {
  CpuSet cpus;
  std::istringstream in(text);
  for (std::size_t first = 0; in >> first; in.ignore()) {
    std::size_t last = first;
    if (in.peek() == '-') in.ignore() >> last;
    for (; first <= last && first < cpus.size(); ++first) cpus.set(first);
  }
  return cpus;
}

std::string cpu_list(const CpuSet& cpus) {
  std::string text;
  for (std::size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    if (!cpus[cpu]) continue;
    const std::size_t first = cpu;
    while (cpu + 1 < cpus.size() && cpus[cpu + 1]) ++cpu;
    if (!text.empty()) text += ',';
    text += std::to_string(first);
    if (cpu > first) text.append("-").append(std::to_string(cpu));
  }
  return text;
}

std::vector<CpuSet> deal_cores(const std::vector<Claim>& claims) {
  std::vector<CpuSet> wishes;
  std::vector<int> demand(CpuSet().size());
  for (const auto& [allowed, near] : claims) {
    wishes.push_back((allowed & near).any() ? allowed & near : allowed);
    for (std::size_t core = 0; core < demand.size(); ++core) demand[core] += wishes.back()[core];
  }

  std::vector<CpuSet> shares(claims.size());
  CpuSet taken;
  const auto take_least_wanted = [&](std::size_t worker, const CpuSet& among) {
    const CpuSet open = among & ~taken;
    if (open.none()) return false;
    std::size_t best = 0;
    for (std::size_t core = 0; core < open.size(); ++core) {
      if (open[core] && (!open[best] || demand[core] < demand[best])) best = core;
    }
    shares[worker].set(best);
    taken.set(best);
    return true;
  };

  // One core each, first for those with the least choice. The rest serve the threads that workers
  // start to copy memory.
  std::vector<std::size_t> order(claims.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t worker) {
    return std::tuple(claims[worker].allowed.count(), wishes[worker].count(), worker);
  });
  for (const std::size_t worker : order) {
    if (!take_least_wanted(worker, wishes[worker]))
      take_least_wanted(worker, claims[worker].allowed);
  }
  for (bool dealt = true; dealt;) {
    dealt = false;
    for (const std::size_t worker : order) dealt |= take_least_wanted(worker, wishes[worker]);
  }
  return shares;
}

}  // namespace rondo::app

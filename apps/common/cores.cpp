#include "cores.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace rondo::app {

std::vector<CoreSet> assign_cores(const std::vector<CoreRequest>& requests) {
  std::vector<CoreSet> wishes;
  std::vector<int> demand(CoreSet().size());
  for (const auto& [allowed, near, node] : requests) {
    wishes.push_back((allowed & near).any() ? allowed & near : allowed);
    for (std::size_t core = 0; core < demand.size(); ++core) demand[core] += wishes.back()[core];
  }

  std::vector<CoreSet> shares(requests.size());
  CoreSet taken;
  const auto take_least_wanted = [&](std::size_t worker, const CoreSet& among) {
    const CoreSet open = among & ~taken;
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
  std::vector<std::size_t> order(requests.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t worker) {
    return std::tuple(requests[worker].allowed.count(), wishes[worker].count(), worker);
  });
  for (const std::size_t worker : order) {
    if (!take_least_wanted(worker, wishes[worker]))
      take_least_wanted(worker, requests[worker].allowed);
  }
  for (bool gave = true; gave;) {
    gave = false;
    for (const std::size_t worker : order) gave |= take_least_wanted(worker, wishes[worker]);
  }
  return shares;
}

}  // namespace rondo::app

#pragma once

#include <vector>

#include "comm/rank_groups.hpp"
#include "support/team.hpp"

namespace rondo::test {

/// Rank r is in group r % `count`, so with three ranks two groups are not consecutive.
inline Team team_of_groups(int count) {
  TeamOptions options = team_options();
  options.devices = 1;
  options.transport.reset();
  std::vector<int> leaders(team().info().ranks);
  for (int rank = 0; int& leader : leaders) leader = rank++ % count;
  return detail::RankGroups::team_of(MPI_COMM_WORLD, options,
                                     detail::place_workers(MPI_COMM_WORLD, options), leaders);
}

}  // namespace rondo::test

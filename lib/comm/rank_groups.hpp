#pragma once

// Processes take turns on a GPU, at milliseconds a turn. So the ranks of one GPU form a group,
// whose first rank, its leader, works for all. The others open no context.

#include <optional>
#include <vector>

#include "comm/host_comm.hpp"
#include "comm/placement.hpp"
#include "rondo/comm/team.hpp"

namespace rondo::detail {

class RankGroups {
 public:
  /// Collective. A team of groups, if every rank `may_group`, none names devices or a transport in
  /// `asked`, and some share a GPU; else the plain team. `options` are `asked` with this rank's
  /// wishes for its place filled in.
  static Team team_for(MPI_Comm comm, const TeamOptions& asked, const TeamOptions& options,
                       bool may_group);
  /// Collective. A team of groups with these leaders, by rank. Each rank has one device.
  static Team team_of(MPI_Comm comm, const TeamOptions& options, const Placement& placement,
                      std::vector<int> leaders);
  /// Null for a plain team.
  static RankGroups* of(const Team& team) { return team.groups_.get(); }

  RankGroups(MPI_Comm comm, TeamOptions options, Placement placement, std::vector<int> leaders);

  /// All the ranks, as a worker each.
  [[nodiscard]] WorkerPool& ranks() { return ranks_; }
  [[nodiscard]] const std::vector<int>& leaders() const { return leaders_; }
  [[nodiscard]] int leader() const { return leaders_[ranks_.rank()]; }
  /// Whether each group is ranks that follow one another.
  [[nodiscard]] bool are_consecutive() const;
  [[nodiscard]] Device device() const { return placement_.devices.front(); }
  [[nodiscard]] const TeamInfo& info() const { return info_; }

  /// The plain team of the leaders; empty on the other ranks.
  [[nodiscard]] std::optional<Team>& leaders_team() { return leaders_team_; }
  /// Collective. The plain team of all ranks, for work that a leader cannot do for another rank.
  Team& ungrouped();
  [[nodiscard]] bool has_ungrouped() const { return ungrouped_.has_value(); }

 private:
  static Team plain_team(MPI_Comm comm, const TeamOptions& options, const Placement& placement);

  WorkerPool ranks_;
  TeamOptions options_;
  Placement placement_;
  std::vector<int> leaders_;
  TeamInfo info_;
  std::optional<Team> leaders_team_, ungrouped_;
};

/// For each rank, the first that has its GPU.
std::vector<int> leaders_of(const std::vector<Location>& ranks);

}  // namespace rondo::detail

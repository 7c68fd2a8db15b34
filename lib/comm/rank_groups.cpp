#include "comm/rank_groups.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "comm/team_core.hpp"

namespace rondo::detail {
namespace {

/// That of rank 0, which always leads.
TeamInfo info_of_first(HostComm& ranks, TeamInfo info) {
  const auto share = [&](auto&... field) {
    ((field = ranks.from_first([&] { return field; })), ...);
  };
  std::size_t warnings = info.warnings.size();
  share(info.backend, info.transport, info.loop, info.backend_reason, info.transport_reason,
        info.loop_reason, info.nodes, info.ranks, info.workers, info.gpus, info.gpu_name,
        info.nccl_version, warnings);
  info.warnings.resize(warnings);
  for (std::string& warning : info.warnings) share(warning);
  return info;
}

}  // namespace

std::vector<int> leaders_of(const std::vector<Location>& ranks) {
  std::map<std::pair<int, GpuId>, int> first;
  std::vector<int> leaders;
  leaders.reserve(ranks.size());
  for (const auto& [node, rank, gpu] : ranks) {
    leaders.push_back(first.try_emplace({node, gpu}, rank).first->second);
  }
  return leaders;
}

Team RankGroups::plain_team(MPI_Comm comm, const TeamOptions& options, const Placement& placement) {
  return {std::make_shared<TeamCore>(comm, options, placement), nullptr};
}

Team RankGroups::team_for(MPI_Comm comm, const TeamOptions& asked, const TeamOptions& options,
                          bool may_group) {
  const NoTraps no_traps;
  const Placement placement = place_workers(comm, options);
  may_group = may_group && asked.devices == 0 && asked.gpus.empty() && !asked.transport &&
              placement.backend == Backend::cuda && placement.devices.size() == 1;
  std::vector<int> leaders;
  WorkerPool(comm, 1).run([&](HostComm& ranks) {
    if (!ranks.all(may_group)) return;
    leaders = leaders_of(ranks.all_gather(
        Location{placement.node, ranks.id(), gpu_facts(placement.devices.front().ordinal).id}));
  });
  if (std::set(leaders.begin(), leaders.end()).size() == leaders.size()) {
    return plain_team(comm, options, placement);
  }
  return team_of(comm, options, placement, std::move(leaders));
}

Team RankGroups::team_of(MPI_Comm comm, const TeamOptions& options, const Placement& placement,
                         std::vector<int> leaders) {
  return {nullptr, std::make_shared<RankGroups>(comm, options, placement, std::move(leaders))};
}

RankGroups::RankGroups(MPI_Comm comm, TeamOptions options, Placement placement,
                       std::vector<int> leaders)
    : ranks_(comm, 1, options.timeout),
      options_(std::move(options)),
      placement_(std::move(placement)),
      leaders_(std::move(leaders)) {
  // With no heartbeat: CUDA takes seconds to start, and shows no sign of life meanwhile.
  WorkerPool(comm, 1).run([&](HostComm& ranks) {
    if (const auto link = MpiLink(comm).split(leader() == ranks.id() ? 0 : MPI_UNDEFINED)) {
      leaders_team_ = plain_team(link->handle(), options_, placement_);
      core_of(*leaders_team_).count_ranks(ranks.size());
      info_ = leaders_team_->info();
    }
    info_ = info_of_first(ranks, info_);
  });
}

bool RankGroups::are_consecutive() const { return std::ranges::is_sorted(leaders_); }

Team& RankGroups::ungrouped() {
  const NoTraps no_traps;
  if (!ungrouped_) ungrouped_ = plain_team(ranks_.comm(), options_, placement_);
  return *ungrouped_;
}

}  // namespace rondo::detail

#include "layout.hpp"

#include <array>

#include "comm/host_comm.hpp"

namespace rondo::app {

Layout layout_of(Team& team, detail::RankSolver& solver, Partitioning partition) {
  Layout layout;
  team.run([&](Worker& worker) {
    detail::Matrix& a = *solver.solver_of(worker.local_id()).a().matrix();
    std::array<std::int64_t, 3> total{std::ssize(a.ghosts()), std::ssize(a.halo().sources()),
                                      a.nonzeros()};
    auto most = total;
    host_comm(worker).all_reduce(std::span<std::int64_t>(total), Operation::plus);
    host_comm(worker).all_reduce(std::span<std::int64_t>(most), Operation::max);
    if (worker.local_id() != 0) return;
    layout = {.partition = partition,
              .halo_size = total[0],
              .largest_halo = most[0],
              .most_neighbours = most[1],
              .imbalance = static_cast<double>(most[2] * worker.team_size()) / total[2]};
  });
  return layout;
}

}  // namespace rondo::app

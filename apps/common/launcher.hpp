#pragma once

// What the program makes of the way that srun or mpirun started it.

#include "rondo/comm/team.hpp"

namespace rondo::app {

/// Before MPI starts: keeps it from aborting in a task of srun that it cannot connect.
void prepare_for_mpi();

/// Collective. Refuses a launch whose ranks do not know of each other, warns if they do not see the
/// GPUs that Slurm gave them, and pins the workers. If it `may_group`, see `RankGroups::team_for`.
Team launch_team(TeamOptions options, bool may_group);

}  // namespace rondo::app

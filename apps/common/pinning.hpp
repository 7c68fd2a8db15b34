#pragma once

#include "comm/mpi_link.hpp"
#include "cores.hpp"
#include "rondo/comm/team.hpp"

namespace rondo::app {

/// Those that the calling thread may run on.
CpuSet allowed_cpus();

/// Collective. Confines each worker's thread to cores of its own, near its GPU. `node` holds the
/// ranks of this rank's node.
void pin_workers(Team& team, detail::MpiLink& node);

}  // namespace rondo::app

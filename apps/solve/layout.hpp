#pragma once

#include "results.hpp"
#include "solver/rank_solver.hpp"

namespace rondo::app {

/// Collective. How the solver's matrix lies on the workers.
Layout layout_of(Team& team, detail::RankSolver& solver, Partitioning partition);

}  // namespace rondo::app

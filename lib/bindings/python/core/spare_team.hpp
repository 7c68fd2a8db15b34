#pragma once

// A team's pool of GPU memory grows slowly, so the next solver inherits that of the last one which
// was dropped. These calls need the GIL.

#include <optional>

#include "rondo/solver/options.hpp"

namespace rondo::python {

/// Keeps the team of one worker that `options` gave, in place of the one before.
void keep_spare_team(const Team& team, const SolverOptions& options);
/// The team that was kept, if `options` would give the like for a matrix on that GPU, or the host.
std::optional<Team> take_spare_team(const SolverOptions& options, std::optional<int> gpu);
void free_spare_team();

}  // namespace rondo::python

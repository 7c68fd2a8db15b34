#pragma once

#include "solver/candidate.hpp"
#include "solver/transposed_system.hpp"

namespace rondo::detail {

// A candidate's `transposed` one. These calls are for a system that has been prepared.
//
// What shares the original's set-up depends on nothing but that and the latest values. A part that
// is set up on A^T also depends on the values of that moment. So that a checkpoint needs those of
// only one set-up, such a part is made only beside an original that has had no new values.

/// If not, the original must be set up anew before it is transposed.
bool can_transpose(Candidate& original, const TransposedSystem& system);
/// Collective. Sets it up, or lets it follow new values. After an error, reset it.
void transpose(Candidate& original, TransposedSystem& system, const SolverOptions& options,
               LoopMode loop);

}  // namespace rondo::detail

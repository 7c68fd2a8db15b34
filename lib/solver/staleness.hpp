#pragma once

// `--refresh auto`: coarse levels stay until their extra iterations add up to the price of a
// refresh. Where those grow steadily, that is the cheapest interval. docs/sequences.md states the
// rules.

#include "krylov/request.hpp"
#include "rondo/solver.hpp"
#include "sparse/traits.hpp"

namespace rondo::detail {

/// Whether the coarse levels should stay as they are for new values with these traits.
bool may_stay_stale(const Staleness& staleness, const MatrixTraits& traits);
/// The preconditioner has been set up or refreshed. A function has no `traits`.
void note_fresh(Staleness& staleness, const std::optional<MatrixTraits>& traits);
/// After a run of the chosen solver. A refresh has the `price` of so many iterations.
void note_run(Staleness& staleness, const Outcome& outcome, double price);

}  // namespace rondo::detail

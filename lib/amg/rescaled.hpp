#pragma once

#include "op/registry.hpp"

namespace rondo::detail {

/// Collective. The part, set up for a copy of the matrix that has no heavy row. Multigrid adds rows
/// up, and a heavy one would rule its sum.
std::unique_ptr<Operator> make_rescaled(const Problem& problem, const Options& part);

}  // namespace rondo::detail

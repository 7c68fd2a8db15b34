#pragma once

#include "op/registry.hpp"

namespace rondo::detail {

/// Collective. The part, set up for a copy of the matrix whose rows all have the same largest
/// entry. Multigrid adds rows up, and a heavy one would rule its sum.
std::unique_ptr<Operator> make_equilibrated(const Problem& problem, const Options& part);

}  // namespace rondo::detail

#pragma once

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// Collective. About how many nonzeros RAP has, in one pass over each factor. It does not depend on
/// the partition.
Offset estimate_nonzeros(const Pattern& r, const Pattern& a, const Pattern& p);

}  // namespace rondo::detail

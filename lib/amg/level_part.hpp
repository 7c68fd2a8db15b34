#pragma once

#include "amg/row_norms.hpp"
#include "op/registry.hpp"

namespace rondo::detail {

/// Collective. Any part, set up for a coarse level as it would be for a user's matrix. It reads `a`
/// and `norms` now and in each `update`. It always gives a `transposed`.
std::unique_ptr<Operator> make_level_part(const Problem& finest, const Options& part,
                                          const Matrix& a, const RowNorms& norms, int block_size);

}  // namespace rondo::detail

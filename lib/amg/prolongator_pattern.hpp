#pragma once

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// Chooses the aggregates that each row of P takes from, with `mode_count` columns each. `csr` has
/// P's ghosts, and gets its offsets and columns. Without `smoothed`, a row has only its own.
void choose_columns(const Matrix& a, const Index* homes, int mode_count, bool smoothed,
                    const Partition& coarse, Csr& csr);

}  // namespace rondo::detail

#pragma once

#include "amg/row_norms.hpp"
#include "op/registry.hpp"

namespace rondo::detail {

inline constexpr GlobalIndex kMostDenseRows = 2048;

/// Collective. With the rows of `a`, and all columns.
Pattern full_pattern(const Pattern& a);

/// Collective. The inverse of a small matrix, distributed as its rows are. If the matrix is
/// singular, it gives one solution of each consistent system. A coarse level's `norms` tell it what
/// is noise.
std::unique_ptr<Operator> make_dense(const Matrix& a, const RowNorms* norms,
                                     const Options& options);

}  // namespace rondo::detail

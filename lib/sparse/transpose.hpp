#pragma once

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// Collective.
Pattern transpose_pattern(const Pattern& pattern);

/// Collective. The values for a matrix with the pattern that `transpose_pattern` gave.
template <class Value>
void transpose_values(const BasicMatrix<Value>& a, BasicMatrix<Value>& transposed);

}  // namespace rondo::detail

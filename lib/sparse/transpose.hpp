#pragma once

#include "sparse/pattern.hpp"

namespace rondo::detail {

/// Collective.
Pattern transpose(const Pattern& a);

/// Collective. Fills `values`, for the pattern that `transpose` gave.
template <class Value>
void transpose_values(Operand<Value> a, const Pattern& transposed, Value* values);

}  // namespace rondo::detail

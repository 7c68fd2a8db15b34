#pragma once

#include "sparse/pattern.hpp"

namespace rondo::detail {

/// Collective. The same pattern, with its rows where `to` has them. It goes through the host.
Pattern move_rows(const Pattern& a, const Partition& to);

/// Collective. The values for the pattern that `move_rows` gave.
template <class Value>
Buffer<Value> move_values(Operand<Value> a, const Partition& to);

}  // namespace rondo::detail

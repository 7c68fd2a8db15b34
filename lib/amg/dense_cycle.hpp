#pragma once

#include <vector>

#include "amg/level.hpp"
#include "op/operator.hpp"

namespace rondo::detail {

/// The cycle from a small level down, multiplied out: its `matrix` is one product in place of
/// seven. `below` is that of the `next` level, or its inverse, and must be updated first. One
/// worker has all of both. It reads what it is given now and in each `update`.
std::unique_ptr<Operator> make_dense_cycle(const Matrix& a, const RowNorms& norms,
                                           std::vector<double> weights, const Level& next,
                                           const Matrix& below);

}  // namespace rondo::detail

#pragma once

#include "amg/nodes.hpp"

namespace rondo::detail {

/// B: the vectors that a level must represent, with the `count` values of a row together.
struct Modes {
  int count = 1;
  /// B is the one vector of ones, and so is that of every coarser level. Nothing is stored.
  bool constant = true;
  Buffer<double> values;
};

/// Collective. The user's; or those of a rigid body, if the unknowns can be displacements of points
/// that are given; or a constant for each unknown of a node. `nodes` may be null.
Modes finest_modes(const Pattern& a, const Unknowns& unknowns, const Numbering* nodes,
                   bool symmetric);

}  // namespace rondo::detail

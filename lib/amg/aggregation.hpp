#pragma once

#include "amg/numbering.hpp"

namespace rondo::detail {

/// They lie with their roots.
using Aggregates = Numbering;

/// Collective. Groups the rows of a matrix along strong couplings.
Aggregates aggregate(const Matrix& graph, double threshold, bool is_finest);

/// Collective. From the aggregates of nodes, and the pattern of the map from rows to nodes.
Aggregates of_rows(const Aggregates& of_nodes, const Pattern& node_of);

}  // namespace rondo::detail

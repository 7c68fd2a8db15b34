#pragma once

// The unknowns of a system that lie at one point, which aggregation keeps together.

#include <optional>

#include "amg/numbering.hpp"
#include "op/registry.hpp"

namespace rondo::detail {

using Position = Values<double, 3>;

inline bool has_points_of_rows(const Unknowns& unknowns) {
  return unknowns.dimensions > 0 && unknowns.gradient == nullptr;
}

/// Collective. Nodes of `block_size` rows each. One belongs to the worker that has its first row.
Numbering even_nodes(const Pattern& a, int block_size);

/// Collective. The finest level's, by the block size; or else a row continues a node while the
/// point stays the same, or with no points while the field rises. Nothing if few rows do.
std::optional<Numbering> find_nodes(const Pattern& a, const Unknowns& unknowns);

/// Of the rows; empty if none are given.
Buffer<Position> positions_of(const Pattern& a, const Unknowns& unknowns);

/// Collective. The mean position of each group of rows, `copies` times in a row.
Buffer<Position> centres_of(const Pattern& a, const Numbering& groups, const Position* positions,
                            int copies);

/// Collective. The couplings between nodes, in a matrix that `find_strength` takes. `node_of` is
/// the pattern of their map.
Matrix couple_nodes(const Matrix& matrix, const double* l1, const Numbering& nodes,
                    const Pattern& node_of);

/// Collective. Takes from such a matrix the couplings to nodes that are much farther than the
/// nearest. The entries of a stretched element do not tell which those are.
void drop_distant(Matrix& couplings, const Position* positions);

}  // namespace rondo::detail

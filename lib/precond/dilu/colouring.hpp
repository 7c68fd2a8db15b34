#pragma once

#include "sparse/csr.hpp"

namespace rondo::detail {

/// A directed graph on one device, with no loops. A node's neighbours ascend.
struct NodeGraph {
  Buffer<Offset> offsets;
  Buffer<Index> neighbours;

  [[nodiscard]] Index nodes() const { return static_cast<Index>(offsets.size()) - 1; }
};

inline constexpr int kMostColours = 64;

/// A colour for each node, which differs from that of all nodes that it has an edge to or from,
/// unless the graph needs more than half of `kMostColours`. Nodes that are `late`, which may be
/// null, get the higher half. `first` is the first node's global index. It waits.
Buffer<Index> colour_graph(Queue& queue, const NodeGraph& graph, GlobalIndex first,
                           const std::uint8_t* late);

}  // namespace rondo::detail

#pragma once

#include <vector>

#include "rondo/runtime/view.hpp"
#include "sparse/partition.hpp"

namespace rondo::gallery {

/// A grid of nodes, cut into a box for each worker. The user numbers nodes along x, then y, then z.
/// The solver numbers boxes so, and the nodes within each.
class Boxes {
 public:
  /// Of the ways to cut, it takes the one with the least area. Ties cut x least, because a cut
  /// across x puts a ghost into every line of consecutive rows.
  Boxes(GlobalIndex nx, GlobalIndex ny, GlobalIndex nz, int node_rows, int workers)
      : nodes_{nx, ny, nz}, parts_{1, 1, workers}, node_rows_(node_rows) {
    const auto area = [&](int x, int y, int z) { return x * ny * nz + y * nx * nz + z * nx * ny; };
    for (int x = 1; x * x * x <= workers; ++x) {
      for (int y = x; x * y * y <= workers; ++y) {
        const int z = workers / (x * y);
        if (x * y * z != workers || area(x, y, z) >= area(parts_[0], parts_[1], parts_[2]))
          continue;
        parts_[0] = x;
        parts_[1] = y;
        parts_[2] = z;
      }
    }
  }

  [[nodiscard]] Partition partition() const {
    std::vector<GlobalIndex> starts(parts_[0] * parts_[1] * parts_[2]);
    for (int worker = 0; GlobalIndex & start : starts) {
      start = box_of(worker++).first_node * node_rows_;
    }
    starts.push_back(nodes_[0] * nodes_[1] * nodes_[2] * node_rows_);
    return Partition(std::move(starts));
  }

  /// The user's number for a worker's i-th row.
  [[nodiscard]] RONDO_HD GlobalIndex to_user(int worker, GlobalIndex i) const {
    const Box box = box_of(worker);
    const GlobalIndex node = i / node_rows_;
    const GlobalIndex x = box.corner[0] + node % box.size[0];
    const GlobalIndex y = box.corner[1] + node / box.size[0] % box.size[1];
    const GlobalIndex z = box.corner[2] + node / box.size[0] / box.size[1];
    return (x + nodes_[0] * (y + nodes_[1] * z)) * node_rows_ + i % node_rows_;
  }

  [[nodiscard]] RONDO_HD GlobalIndex to_solver(GlobalIndex row) const {
    const GlobalIndex node = row / node_rows_;
    GlobalIndex at[3] = {node % nodes_[0], node / nodes_[0] % nodes_[1],
                         node / nodes_[0] / nodes_[1]};
    const Box box = box_at(part_of(0, at[0]), part_of(1, at[1]), part_of(2, at[2]));
    for (int axis = 0; axis < 3; ++axis) at[axis] -= box.corner[axis];
    const GlobalIndex within = at[0] + box.size[0] * (at[1] + box.size[1] * at[2]);
    return (box.first_node + within) * node_rows_ + row % node_rows_;
  }

 private:
  struct Box {
    GlobalIndex corner[3];
    GlobalIndex size[3];
    GlobalIndex first_node;
  };

  [[nodiscard]] RONDO_HD GlobalIndex part_of(int axis, GlobalIndex at) const {
    return ((at + 1) * parts_[axis] - 1) / nodes_[axis];
  }

  [[nodiscard]] RONDO_HD Box box_of(int worker) const {
    return box_at(worker % parts_[0], worker / parts_[0] % parts_[1],
                  worker / parts_[0] / parts_[1]);
  }

  [[nodiscard]] RONDO_HD Box box_at(GlobalIndex x, GlobalIndex y, GlobalIndex z) const {
    const GlobalIndex part[3] = {x, y, z};
    Box box{};
    for (int axis = 0; axis < 3; ++axis) {
      box.corner[axis] = nodes_[axis] * part[axis] / parts_[axis];
      box.size[axis] = nodes_[axis] * (part[axis] + 1) / parts_[axis] - box.corner[axis];
    }
    box.first_node = box.corner[2] * nodes_[0] * nodes_[1] +
                     box.size[2] * (box.corner[1] * nodes_[0] + box.size[1] * box.corner[0]);
    return box;
  }

  GlobalIndex nodes_[3];
  int parts_[3];
  int node_rows_;
};

}  // namespace rondo::gallery

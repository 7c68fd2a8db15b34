#pragma once

#include <optional>

#include "rondo/comm/team.hpp"
#include "rondo/runtime/buffer.hpp"
#include "sparse/partition.hpp"

namespace rondo::detail {

/// Which of the user's points each row has.
struct PointMap {
  Buffer<GlobalIndex> of_rows;  ///< For the worker's own.
  int rows_a_point = 0;         ///< 0 if that varies.
};

/// Collective. Tells it from the count of points, by the rules of docs/hints.md, or throws why it
/// cannot. `fields` are those of the worker's rows, on its device.
PointMap map_points(Worker& worker, const Partition& rows, GlobalIndex points, int block_size,
                    std::optional<const std::int32_t*> fields);

}  // namespace rondo::detail

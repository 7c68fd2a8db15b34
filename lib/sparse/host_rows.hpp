#pragma once

#include <vector>

#include "sparse/partition.hpp"

namespace rondo {

/// One worker's block of a matrix, in CSR on the host. Columns are global, and ascend strictly
/// within a row.
struct HostRows {
  Partition partition;
  GlobalIndex global_columns = 0;
  std::vector<Offset> offsets{0};
  std::vector<GlobalIndex> columns;
  std::vector<double> values;
};

}  // namespace rondo

#pragma once

#include <vector>

#include "sparse/partition.hpp"

namespace rondo::detail {

/// A square matrix on the host, for the analysis that precedes a factorisation.
struct HostCsr {
  std::vector<Offset> offsets{0};
  std::vector<Index> columns;
  std::vector<double> values;

  [[nodiscard]] Index rows() const { return static_cast<Index>(offsets.size()) - 1; }
  void end_row() { offsets.push_back(static_cast<Offset>(columns.size())); }
};

}  // namespace rondo::detail

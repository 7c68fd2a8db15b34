#pragma once

#include <vector>

namespace rondo::detail {

struct Fit {
  std::vector<double> factors;
  double remainder = 0;  ///< The norm of the target less the combination.
};

/// The c that minimises |target - sum of c_j columns_j|^2 + |ridge c|^2. The columns may depend on
/// each other.
Fit least_squares(std::vector<std::vector<double>> columns, std::vector<double> target,
                  double ridge);

}  // namespace rondo::detail

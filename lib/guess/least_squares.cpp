// Modified Gram-Schmidt on the columns and the target together, which is backward stable (Bjorck,
// 1967). The ridge is a further row for each column.

#include "guess/least_squares.hpp"

#include <cmath>
#include <numeric>

namespace rondo::detail {

Fit least_squares(std::vector<std::vector<double>> columns, std::vector<double> target,
                  double ridge) {
  const std::size_t count = columns.size();
  const std::size_t rows = target.size() + count;
  columns.push_back(std::move(target));
  for (std::size_t j = 0; j <= count; ++j) {
    columns[j].resize(rows);
    if (j < count) columns[j][rows - count + j] = ridge;
  }
  const auto dot = [&](std::size_t j, std::size_t k) {
    return std::transform_reduce(columns[j].begin(), columns[j].end(), columns[k].begin(), 0.0);
  };

  std::vector r(count, std::vector<double>(count + 1));  // Its diagonal is 1.
  for (std::size_t j = 0; j < count; ++j) {
    const double square = dot(j, j);
    for (std::size_t k = j + 1; k <= count; ++k) {
      const double share = r[j][k] = dot(j, k) / square;
      for (std::size_t i = 0; i < rows; ++i) columns[k][i] -= share * columns[j][i];
    }
  }
  Fit fit{std::vector<double>(count), std::sqrt(dot(count, count))};
  for (std::size_t j = count; j-- > 0;) {
    fit.factors[j] = r[j][count];
    for (std::size_t k = j + 1; k < count; ++k) fit.factors[j] -= r[j][k] * fit.factors[k];
  }
  return fit;
}

}  // namespace rondo::detail

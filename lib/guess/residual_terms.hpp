#pragma once

// Include this from kernel files only.

#include "guess/system.hpp"
#include "krylov/norm.hpp"

namespace rondo::detail {

/// A row's share of `Residuals`, for a `Start` on the device.
struct ResidualTerms {
  struct Row {
    double b, weight;
  };

  ResidualTerms(const Equations& equations, const double* b, const Start* start)
      : b(b), weights(equations.row_weights), signs{equations.row_signs}, start(start) {}

  [[nodiscard]] RONDO_HD Row fetch(Index i) const { return {signs(i, b[i]), weights[i]}; }
  RONDO_HD Sums<2> operator()(Index, double ax, const Row& row) const {
    const double r = row.weight == 0 ? 0 : row.b - ax;
    const double relative = r / start->b_norm;
    const double scaled = r * row.weight * start->unit;
    return {{relative * relative, scaled * scaled}};
  }

  const double *b, *weights;
  Scaling signs;
  const Start* start;
};

struct StoreResiduals {
  Residuals* residuals;
  RONDO_HD void operator()(const Sums<2>& total) const {
    *residuals = {std::sqrt(total[0]), std::sqrt(total[1])};
  }
};

}  // namespace rondo::detail

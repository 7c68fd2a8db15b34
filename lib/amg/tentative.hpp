#pragma once

#include "amg/aggregation.hpp"
#include "amg/modes.hpp"

namespace rondo::detail {

/// The tentative prolongator T. On each aggregate B = QR, T holds Q, and R is the coarse level's B.
/// It is kept as R^-1, which also expresses the rows around the aggregate in its basis.
struct Tentative {
  /// A square for each own aggregate, row after row. Empty for a constant B, where T holds ones.
  Buffer<double> inverses;
  Modes coarse;
};

/// Collective. A mode that an aggregate is too small to tell from the others gets a column of
/// zeros.
Tentative make_tentative(const Pattern& a, const Aggregates& aggregates, const Modes& modes);

}  // namespace rondo::detail

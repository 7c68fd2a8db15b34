#pragma once

#include <cstdint>

#include "sparse/matrix.hpp"

namespace rondo::detail {

enum class Role : std::uint8_t {
  left_out,  ///< The smoother is enough for it.
  alone,  ///< A dense row: an aggregate or a coarse point of its own, so that it fills in no other
          ///< row.
  joins,
};

/// A directed graph: each row points to those that it depends on strongly.
struct Strength {
  Buffer<std::uint8_t> strong;  ///< For each entry.
  Buffer<Role> roles;
  /// From 0 to 1: the mean of a row's couplings, each as a share of that neighbour's largest. It
  /// is high where the neighbours depend on the row. Empty unless it was asked for.
  Buffer<float> influence;
};

struct StrengthRule {
  double threshold;
  bool with_influence = false;
  bool reaches_dense_rows = false;  ///< Else no coupling to one is strong.
};

/// Rows longer than this are dense.
Offset dense_length(const Pattern& a);

/// Collective. a_ij is strong if it opposes the diagonal's sign, with at least `threshold` of the
/// size of row i's largest coupling. Unlike Ruge and Stueben's, that largest may have either sign:
/// else a stiff node whose large couplings are all positive would join a soft aggregate, and pin
/// it.
Strength find_strength(const Matrix& matrix, StrengthRule rule);

}  // namespace rondo::detail

#pragma once

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// The pattern of a transpose, and how its values get there.
class Transposition {
 public:
  /// Collective.
  explicit Transposition(const Pattern& a);

  [[nodiscard]] const Pattern& pattern() const { return pattern_; }

  /// Collective. `a` has the first pattern, and `transposed` this one.
  template <class Value>
  void copy_values(const BasicMatrix<Value>& a, BasicMatrix<Value>& transposed) const;

 private:
  Buffer<Offset> sent_;  ///< The entries in ghost columns, by their owners.
  Scatter scatter_;
  Buffer<Offset> places_;  ///< In the transpose, of those that arrive.
  Pattern pattern_;
};

}  // namespace rondo::detail

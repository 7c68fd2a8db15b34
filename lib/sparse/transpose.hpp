#pragma once

#include <type_traits>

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

/// The transpose of a matrix that outlives it. All its calls are collective.
template <class Value>
class TransposedMatrix {
 public:
  explicit TransposedMatrix(const BasicMatrix<Value>& a)
      : a_(a), transposition_(a), matrix_(transposition_.pattern()) {
    follow();
  }

  [[nodiscard]] BasicMatrix<Value>& matrix() { return matrix_; }
  [[nodiscard]] const BasicMatrix<Value>& matrix() const { return matrix_; }

  /// Takes the values that the matrix now has; graphs stay good.
  void follow() {
    transposition_.copy_values(a_, matrix_);
    if constexpr (std::is_same_v<Value, double>) matrix_.values_changed();
  }

 private:
  const BasicMatrix<Value>& a_;
  Transposition transposition_;
  BasicMatrix<Value> matrix_;
};

}  // namespace rondo::detail

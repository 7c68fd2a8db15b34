#pragma once

#include <optional>

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// P, which a coarsener has made for a matrix. Its constructor chooses the pattern.
class Interpolation {
 public:
  Interpolation() = default;
  virtual ~Interpolation() = default;
  Interpolation(const Interpolation&) = delete;
  Interpolation& operator=(const Interpolation&) = delete;

  /// Collective, and never waits. Computes the values, from a matrix of the same pattern as at
  /// first, with these 1-norms.
  virtual void follow(const Matrix& a, const double* l1) = 0;
  /// On its entries, or 0.
  [[nodiscard]] virtual double known_bound() const = 0;

  [[nodiscard]] const FloatMatrix& matrix() const { return *matrix_; }

 protected:
  std::optional<FloatMatrix> matrix_;
};

}  // namespace rondo::detail

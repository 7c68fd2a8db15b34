#pragma once

#include "amg/interpolation.hpp"
#include "amg/numbering.hpp"
#include "amg/strength.hpp"

namespace rondo::detail {

/// Extended+i interpolation, truncated.
class ExtendedInterpolation : public Interpolation {
 public:
  static constexpr int kMostWeights = 4;

  enum class Kind : std::int16_t { coarse, fine, left_out };
  struct Point {
    Kind kind;
    std::int16_t field;
  };

  /// A row keeps its `most` largest weights, of those above a share `least` of the very largest.
  struct Truncation {
    int most;
    double least;
  };

  /// Collective. `fields` may be null.
  ExtendedInterpolation(const Matrix& a, const Strength& strength, const Numbering& coarse,
                        const std::int32_t* fields, bool symmetric, Truncation truncation);

  void follow(const Matrix& a, const double* l1) override;
  [[nodiscard]] double known_bound() const override;

 private:
  bool symmetric_;
  Buffer<std::uint8_t> strong_;
  /// For each column of A: what it is, and its row's columns in the direct interpolation.
  Buffer<Point> points_;
  Buffer<Index> sources_;
};

}  // namespace rondo::detail

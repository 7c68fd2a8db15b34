#pragma once

#include "rondo/runtime/view.hpp"
#include "sparse/partition.hpp"

namespace rondo::gallery {

/// Linear elasticity on n^3 trilinear cubes of side 1, held at the face x = 0, as a stencil. On
/// such a grid every integral is a product of three in one dimension.
struct Elasticity {
  static constexpr int kModes = 6;
  GlobalIndex n;

  [[nodiscard]] RONDO_HD GlobalIndex rows() const { return 3 * n * (n + 1) * (n + 1); }

  /// The coordinate of a row's node.
  [[nodiscard]] RONDO_HD GlobalIndex at(GlobalIndex row, int axis) const {
    const GlobalIndex node = row / 3;
    return axis == 0 ? node % n + 1 : axis == 1 ? node / n % (n + 1) : node / n / (n + 1);
  }

  /// Three translations, and then the rotations about the three axes.
  [[nodiscard]] RONDO_HD double rigid_motion(int mode, GlobalIndex row) const {
    const auto i = static_cast<int>(row % 3);
    if (mode < 3) return i == mode ? 1 : 0;
    const int from = (mode + 1) % 3;
    const int to = (mode + 2) % 3;
    return static_cast<double>(i == from ? -at(row, to) : i == to ? at(row, from) : 0);
  }

  template <class Emit>
  RONDO_HD void operator()(GlobalIndex row, Emit emit) const {
    constexpr double kPoisson = 0.3;
    constexpr double kLame = kPoisson / ((1 + kPoisson) * (1 - 2 * kPoisson));
    constexpr double kShear = 1 / (2 * (1 + kPoisson));
    const GlobalIndex p[3] = {at(row, 0), at(row, 1), at(row, 2)};
    const auto i = static_cast<int>(row % 3);
    for (int k = 0; k < 27; ++k) {
      const GlobalIndex q[3] = {p[0] + k % 3 - 1, p[1] + k / 3 % 3 - 1, p[2] + k / 9 - 1};
      if (q[0] < 1 || q[1] < 0 || q[2] < 0 || q[0] > n || q[1] > n || q[2] > n) continue;
      const double laplace = integral(p, q, 0, 0) + integral(p, q, 1, 1) + integral(p, q, 2, 2);
      for (int j = 0; j < 3; ++j) {
        const double value =
            kLame * integral(p, q, i, j) + kShear * (integral(p, q, j, i) + (i == j ? laplace : 0));
        if (value != 0) emit(3 * (q[0] - 1 + n * (q[1] + (n + 1) * q[2])) + j, value);
      }
    }
  }

 private:
  /// Of the derivative along i of node p's shape function, times that along j of node q's.
  [[nodiscard]] RONDO_HD double integral(const GlobalIndex* p, const GlobalIndex* q, int i,
                                         int j) const {
    double product = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const auto step = static_cast<double>(q[axis] - p[axis]);
      const double below = p[axis] > 0 ? 1 : 0;
      const double above = p[axis] < n ? 1 : 0;
      if (axis == i && axis == j) {
        product *= step == 0 ? below + above : -1;
      } else if (axis == i || axis == j) {
        product *= (step == 0 ? below - above : axis == i ? -step : step) / 2;
      } else {
        product *= step == 0 ? (below + above) / 3 : 1.0 / 6;
      }
    }
    return product;
  }
};

}  // namespace rondo::gallery

#pragma once

// A stencil is called as `stencil(row, emit)`, and calls `emit(column, value)` for the row's
// entries in ascending order.

#include <cmath>

#include "sparse/hash.hpp"
#include "sparse/partition.hpp"

namespace rondo::gallery {

/// Cell (x, y, z) of a grid of n cells a side has the index x + n y + n^2 z.
struct Grid {
  GlobalIndex n;

  [[nodiscard]] RONDO_HD GlobalIndex cells() const { return n * n * n; }
  [[nodiscard]] RONDO_HD GlobalIndex step(int axis) const {
    return axis == 0 ? 1 : axis == 1 ? n : n * n;
  }
  [[nodiscard]] RONDO_HD GlobalIndex at(GlobalIndex cell, int axis) const {
    return cell / step(axis) % n;
  }
  [[nodiscard]] RONDO_HD double centre(GlobalIndex cell, int axis) const {
    return (static_cast<double>(at(cell, axis)) + 0.5) / static_cast<double>(n);
  }
  [[nodiscard]] RONDO_HD double squared_distance(GlobalIndex cell, double x, double y,
                                                 double z) const {
    const double dx = centre(cell, 0) - x;
    const double dy = centre(cell, 1) - y;
    const double dz = centre(cell, 2) - z;
    return dx * dx + dy * dy + dz * dz;
  }
};

RONDO_HD inline double harmonic_mean(double a, double b) { return 2 * (a * b) / (a + b); }

/// One of a cell's six faces.
struct Face {
  GlobalIndex cell;
  GlobalIndex neighbour;
  int axis;
  int side;     ///< -1 or 1.
  bool inside;  ///< Else there is no neighbour.
};

/// Each face adds `weight(face)` to the diagonal, and takes it from the neighbour.
template <class Weight>
struct SevenPoint {
  Grid grid;
  Weight weight;

  template <class Emit>
  RONDO_HD void operator()(GlobalIndex cell, Emit emit) const {
    Face faces[6];
    double weights[6];
    double diagonal = 0;
    for (int k = 0; k < 6; ++k) {
      const int axis = k < 3 ? 2 - k : k - 3;
      const int side = k < 3 ? -1 : 1;
      const GlobalIndex at = grid.at(cell, axis) + side;
      faces[k] = {cell, cell + side * grid.step(axis), axis, side, at >= 0 && at < grid.n};
      weights[k] = weight(faces[k]);
      diagonal += weights[k];
    }
    for (int k = 0; k < 6; ++k) {
      if (k == 3) emit(cell, diagonal);
      if (faces[k].inside) emit(faces[k].neighbour, -weights[k]);
    }
  }
};

struct Poisson {
  RONDO_HD double operator()(const Face&) const { return 1; }
};

struct Anisotropic {
  RONDO_HD double operator()(const Face& face) const { return face.axis == 0 ? 1 : 0.001; }
};

struct Diffusion {
  RONDO_HD static double k(GlobalIndex cell) { return std::pow(10.0, 2 * detail::uniform(cell)); }
  RONDO_HD double operator()(const Face& face) const {
    return face.inside ? harmonic_mean(k(face.cell), k(face.neighbour)) : k(face.cell);
  }
};

struct Pressure {
  Grid grid;

  [[nodiscard]] RONDO_HD double k(GlobalIndex cell) const {
    return grid.squared_distance(cell, 0.5, 0.5, 0.5) < 0.25 * 0.25 ? 1000 : 1;
  }
  RONDO_HD double operator()(const Face& face) const {
    return face.inside ? harmonic_mean(k(face.cell), k(face.neighbour)) : 0;
  }
};

/// First-order upwinding in a recirculating wind.
struct Convection {
  Grid grid;

  RONDO_HD double operator()(const Face& face) const {
    const double x = 2 * grid.centre(face.cell, 0) - 1;
    const double y = 2 * grid.centre(face.cell, 1) - 1;
    const double direction = face.axis == 0   ? y * (1 - x * x)
                             : face.axis == 1 ? -x * (1 - y * y)
                                              : 0;
    const double inflow = -face.side * direction * 200 / static_cast<double>(grid.n);
    return inflow > 0 ? 1 + inflow : 1;
  }
};

struct TwentySevenPoint {
  Grid grid;

  template <class Emit>
  RONDO_HD void operator()(GlobalIndex cell, Emit emit) const {
    const GlobalIndex at[3] = {grid.at(cell, 0), grid.at(cell, 1), grid.at(cell, 2)};
    for (int k = 0; k < 27; ++k) {
      const int move[3] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
      bool inside = true;
      GlobalIndex column = cell;
      for (int axis = 0; axis < 3; ++axis) {
        inside = inside && at[axis] + move[axis] >= 0 && at[axis] + move[axis] < grid.n;
        column += move[axis] * grid.step(axis);
      }
      if (inside) emit(column, column == cell ? 26.0 : -1.0);
    }
  }
};

}  // namespace rondo::gallery

#pragma once

// Small systems that every rank knows whole, so that results can be checked without the library.

#include <cstdint>
#include <map>
#include <vector>

#include "rondo/solver.hpp"

namespace rondo::test {

using Vector = std::vector<double>;
using Sparse = std::vector<std::map<std::int64_t, double>>;

Sparse tridiagonal(int n, double below, double diagonal, double above);
Sparse from_dense(const std::vector<Vector>& rows);
/// Five points on a square grid, with a wind along x. `neumann` makes the rows sum to zero.
Sparse grid(int side, double wind = 0, bool neumann = false);
/// [A B'; B 0], for a grid and a constraint on each of some pairs of its unknowns.
Sparse saddle_point(int side);

Vector sines(std::size_t n);
Vector times(const Sparse& a, const Vector& x);
Vector scaled(Vector v, double factor);
Sparse scaled(Sparse a, double factor);
Sparse transpose_of(const Sparse& a);
double relative_residual(const Sparse& a, const Vector& b, const Vector& x);
/// With each row divided by its largest entry.
double scaled_residual(const Sparse& a, Vector b, const Vector& x);
double relative_error(const Vector& x, const Vector& exact);

/// This rank's even share of the rows.
struct Share {
  explicit Share(const Sparse& a);

  [[nodiscard]] Rows rows() const { return {count, offsets.data(), columns.data(), values.data()}; }
  /// This rank's part of a whole vector.
  [[nodiscard]] Vector of(const Vector& whole) const;

  std::int64_t first, count;
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int64_t> columns;
  Vector values;
};

/// The whole vector, from every rank's part.
Vector gather(const Vector& mine);

struct Solved : Report {
  Vector x;
};

/// An empty `guess` is zero.
Solved solve(Solver& solver, const Share& share, const Vector& b, const Vector& guess = {},
             const std::optional<Tolerances>& tolerances = {});
/// On the tests' team. It checks the report's residual against its own.
Solved solve(const Sparse& a, const Vector& b, const SolverOptions& options = {},
             const Vector& guess = {});

bool warns_of(const Report& report, const std::string& part);

}  // namespace rondo::test

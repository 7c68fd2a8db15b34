#pragma once

#include <petscksp.h>

#include <functional>
#include <string>

#include "bindings/petsc/calls.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"

namespace rondo::test {

using petsc::made_by;
using petsc::ok;
using petsc::Owned;

/// PETSc with the plug-in loaded, for the life of the object.
class Program {
 public:
  explicit Program(const std::string& options);
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  /// The message of the error that the call returned; empty if it returned none.
  [[nodiscard]] std::string error_in(PetscErrorCode code) const;

 private:
  std::string message_;
};

struct Grid {
  PetscInt side = 20;
  double wind = 0;
  bool neumann = false;  ///< The rows sum to zero.
  MatType type = MATAIJ;
  PetscInt block_size = 1;
};

/// Five points on a square.
Owned<Mat> matrix_of(const Grid& grid);
/// [A B'; B 0] as a MATNEST, for a grid and a constraint on some pairs of its unknowns.
Owned<Mat> saddle_point_of(const Grid& grid);

/// With the rows of `a`.
Owned<Vec> zeros_for(Mat a);
Owned<Vec> waves_for(Mat a, double frequency = 1);
double norm_of(Vec v);
/// ||b - Ax|| / ||b||
double residual_of(Mat a, Vec b, Vec x, bool transposed = false);

/// A KSP from the options, with a right-hand side and a solution.
struct Problem {
  explicit Problem(Owned<Mat> matrix, const char* prefix = nullptr);

  /// Returns the relative residual.
  double solve();
  /// The same by KSPMatSolve, with b as its one column.
  double solve_as_block();
  [[nodiscard]] PC pc() const;
  [[nodiscard]] PetscInt iterations() const;
  [[nodiscard]] KSPConvergedReason reason() const;
  /// Whether KSPView says so.
  [[nodiscard]] bool shows(const std::string& text) const;

  Owned<Mat> a;
  Owned<Vec> b, x;
  Owned<KSP> ksp;
};

}  // namespace rondo::test

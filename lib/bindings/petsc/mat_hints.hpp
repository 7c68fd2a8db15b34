#pragma once

// What a program has told PETSc of its unknowns.

#include <petscdm.h>
#include <petscmat.h>

#include <optional>
#include <vector>

#include "bindings/petsc/calls.hpp"
#include "rondo/solver/options.hpp"

namespace rondo::petsc {

struct Coordinates {
  int dimensions = 0;
  std::vector<double> values;

  bool operator==(const Coordinates&) const = default;
};

/// By calls on the PC.
struct Told {
  Coordinates coordinates;
  std::vector<Owned<IS>> splits;
  Owned<Mat> gradient;
};

/// The objects that hints are read from. Any but `a` may be null.
struct HintSources {
  Mat a = nullptr;
  DM dm = nullptr;
  MatNullSpace null_space = nullptr;
  MatNullSpace near_null_space = nullptr;
};

/// A rank's part, on the host.
struct MatHints {
  /// One vector after another.
  struct Vectors {
    bool has_constant = false;
    int count = 0;
    std::vector<double> values;

    bool operator==(const Vectors&) const = default;
  };

  /// Collective.
  static MatHints read(const HintSources& sources, const Told& told);
  /// The arrays stay here.
  void add_to(SolverOptions& options) const;
  bool operator==(const MatHints&) const = default;

  PetscInt rows = 0;
  int block_size = 1;
  Vectors null_space;
  Vectors near_null_space;  ///< Its constant is one of the vectors.
  std::optional<std::vector<int>> fields;
  Coordinates coordinates;
  PetscObjectId gradient = 0;
};

}  // namespace rondo::petsc

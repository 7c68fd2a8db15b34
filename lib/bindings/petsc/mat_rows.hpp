#pragma once

#include <petscmat.h>

#include <span>
#include <vector>

#include "bindings/petsc/calls.hpp"
#include "rondo/solver/rows.hpp"

namespace rondo::petsc {

/// A rank's rows of a Mat, in CSR on the host. Making it is collective, and throws if the type has
/// no entries to read.
class MatRows {
 public:
  struct Row {
    const PetscInt* columns;  ///< Global.
    std::span<const double> values;
  };

  explicit MatRows(Mat a);
  ~MatRows();
  MatRows(const MatRows&) = delete;
  MatRows& operator=(const MatRows&) = delete;

  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] std::int64_t entries() const { return entries_; }
  /// By its index on this rank.
  [[nodiscard]] Row row(PetscInt i) const;

 private:
  void borrow();
  void copy();

  Owned<Mat> converted_;
  Mat a_;
  Rows rows_{0, static_cast<const PetscInt*>(nullptr), static_cast<const PetscInt*>(nullptr),
             nullptr};
  std::int64_t entries_ = 0;

  const PetscInt* borrowed_offsets_ = nullptr;
  const PetscInt* borrowed_columns_ = nullptr;
  const double* borrowed_values_ = nullptr;
  std::vector<std::int64_t> offsets_;
  std::vector<PetscInt> columns_;
  std::vector<double> values_;
};

}  // namespace rondo::petsc

#include "bindings/petsc/mat_rows.hpp"

#include <string>

namespace rondo::petsc {
namespace {

/// These have entries, but give no whole rows.
bool needs_conversion(Mat a) {
  PetscBool is_triangle_or_sliced = PETSC_FALSE;
  ok(PetscObjectBaseTypeCompareAny(object(a), &is_triangle_or_sliced, MATSEQSBAIJ, MATMPISBAIJ,
                                   MATSEQSELL, ""));
  return is_triangle_or_sliced || has_type(a, MATNEST, MATIS, MATHYPRE, MATTRANSPOSEVIRTUAL);
}

// MatConvert would take any type, with a product for each column.
void check_has_entries(Mat a) {
  if (has_type(a, MATNEST)) {
    PetscInt rows = 0;
    PetscInt columns = 0;
    Mat** blocks = nullptr;
    ok(MatNestGetSubMats(a, &rows, &columns, &blocks));
    for (PetscInt k = 0; k < rows * columns; ++k) {
      if (Mat block = blocks[k / columns][k % columns]) check_has_entries(block);
    }
  } else if (has_type(a, MATTRANSPOSEVIRTUAL)) {
    Mat original = nullptr;
    ok(MatTransposeGetMat(a, &original));
    check_has_entries(original);
  } else if (!needs_conversion(a)) {
    PetscBool has_rows = PETSC_FALSE;
    MatType type = nullptr;
    ok(MatGetType(a, &type));
    if (type != nullptr) ok(MatHasOperation(a, MATOP_GET_ROW, &has_rows));
    // PETSc's conversion of this one takes its source apart, and it gives no whole rows.
    if (has_rows && !has_type(a, MATMPISELL)) return;
    throw Error(
        ErrorKind::unavailable,
        std::string("a Mat of type '") + (type != nullptr ? type : "unset") +
            "' has no entries that Rondo can read; give a Pmat of type aij, and use -pc_type rondo "
            "under one of PETSc's Krylov methods");
  }
}

}  // namespace

MatRows::MatRows(Mat a) : a_(a) {
  check_has_entries(a);
  if (needs_conversion(a)) {
    converted_ = made_by<Mat>(MatConvert, a, MATAIJ, MAT_INITIAL_MATRIX);
    a_ = converted_.get();
  }
  PetscBool is_assembled = PETSC_FALSE;
  PetscBool is_csr = PETSC_FALSE;
  ok(MatAssembled(a_, &is_assembled));
  if (on_any_rank(comm_of(a), !is_assembled))
    throw Error(ErrorKind::invalid_input, "the Mat is not assembled; call MatAssemblyEnd first");
  ok(PetscObjectBaseTypeCompare(object(a_), MATSEQAIJ, &is_csr));
  is_csr ? borrow() : copy();
}

MatRows::~MatRows() {
  if (borrowed_offsets_ == nullptr) return;
  PetscInt count = 0;
  PetscBool done = PETSC_FALSE;
  static_cast<void>(MatSeqAIJRestoreArrayRead(a_, &borrowed_values_));
  static_cast<void>(MatRestoreRowIJ(a_, 0, PETSC_FALSE, PETSC_FALSE, &count, &borrowed_offsets_,
                                    &borrowed_columns_, &done));
}

MatRows::Row MatRows::row(PetscInt i) const {
  const auto of = [i](const auto* offsets, const PetscInt* columns, const double* values) {
    return Row{columns + offsets[i], {values + offsets[i], values + offsets[i + 1]}};
  };
  return offsets_.empty() ? of(borrowed_offsets_, borrowed_columns_, borrowed_values_)
                          : of(offsets_.data(), columns_.data(), values_.data());
}

void MatRows::borrow() {
  PetscInt count = 0;
  PetscBool done = PETSC_FALSE;
  ok(MatGetRowIJ(a_, 0, PETSC_FALSE, PETSC_FALSE, &count, &borrowed_offsets_, &borrowed_columns_,
                 &done));
  if (!done) return copy();
  ok(MatSeqAIJGetArrayRead(a_, &borrowed_values_));
  rows_ = {count, borrowed_offsets_, borrowed_columns_, borrowed_values_};
  entries_ = borrowed_offsets_[count];
}

void MatRows::copy() {
  PetscInt first = 0;
  PetscInt end = 0;
  PetscBool has_info = PETSC_FALSE;
  MatInfo info{};
  ok(MatGetOwnershipRange(a_, &first, &end));
  ok(MatHasOperation(a_, MATOP_GETINFO, &has_info));
  if (has_info) ok(MatGetInfo(a_, MAT_LOCAL, &info));
  columns_.reserve(static_cast<std::size_t>(info.nz_used));
  values_.reserve(static_cast<std::size_t>(info.nz_used));
  offsets_.resize(end - first + 1);
  for (PetscInt row = first; row < end; ++row) {
    PetscInt count = 0;
    const PetscInt* columns = nullptr;
    const double* values = nullptr;
    ok(MatGetRow(a_, row, &count, &columns, &values));
    columns_.insert(columns_.end(), columns, columns + count);
    values_.insert(values_.end(), values, values + count);
    ok(MatRestoreRow(a_, row, &count, &columns, &values));
    offsets_[row - first + 1] = std::ssize(values_);
  }
  rows_ = {end - first, offsets_.data(), columns_.data(), values_.data()};
  entries_ = offsets_.back();
}

}  // namespace rondo::petsc

#pragma once

#include "op/operator.hpp"
#include "sparse/block_product.hpp"

namespace rondo::detail {

/// An operator, with room to apply it to several vectors at once: see `Operator::for_columns`.
class BlockOperator {
 public:
  BlockOperator() = default;
  virtual ~BlockOperator() = default;
  BlockOperator(const BlockOperator&) = delete;
  BlockOperator& operator=(const BlockOperator&) = delete;

  /// As `Operator::apply`, for each column behind its own gate.
  virtual void apply(const Columns<const double>& x, const Columns<double>& y) = 0;
};

/// One pass over a matrix for all columns.
class BlockMatrix : public BlockOperator {
 public:
  BlockMatrix(const Matrix& a, int columns);

  void apply(const Columns<const double>& x, const Columns<double>& y) override;

  [[nodiscard]] int width() const { return width_; }
  /// The first of a column's ghosts in the last product. They lie `width` apart.
  [[nodiscard]] const double* ghosts_of(int column) const;

 private:
  const Matrix& a_;
  int width_;
  BlockProduct<double, double> product_;
  Buffer<double> x_;
};

}  // namespace rondo::detail

#pragma once

#include <memory>
#include <optional>

#include "amg/prolongator.hpp"
#include "amg/row_norms.hpp"
#include "sparse/triple_product.hpp"

namespace rondo::detail {

/// What it takes to coarsen a matrix, beside the matrix.
struct Coarsening {
  int block_size;
  Modes modes;
  double strength;
  bool symmetric;
  /// A level with fewer aggregates a worker is gathered onto fewer workers.
  GlobalIndex fewest_each;
};

/// A coarse level: its matrix RAP, and the transfers between it and the next finer one.
class Level {
 public:
  /// Collective. Null if the matrix does not coarsen. Else `how` becomes that of the new level.
  static std::unique_ptr<Level> below(const Matrix& a, const RowNorms& norms, Coarsening& how);

  /// Collective. Follows new values of the finer level.
  void update(const Matrix& a, const RowNorms& norms);

  [[nodiscard]] const FloatMatrix& p() const { return p_.matrix(); }
  [[nodiscard]] const FloatMatrix& r() const { return r_; }
  /// Its values may be released: `update` computes them anew.
  [[nodiscard]] Matrix& a() { return gathered_ ? *gathered_ : *product_.c; }

 private:
  /// For a nonsymmetric matrix, R^T is smoothed by A^T (Sala and Tuminaro, 2008).
  struct Adjoint {
    Pattern transposed;
    Prolongator q;
  };

  Level(Prolongator p, std::optional<Adjoint> adjoint, Partition roots);
  [[nodiscard]] const FloatMatrix& r_transposed() const {
    return adjoint_ ? adjoint_->q.matrix() : p();
  }

  Prolongator p_;
  std::optional<Adjoint> adjoint_;
  FloatMatrix r_;
  /// The rows of RAP are formed where their roots are, also if the level is then gathered. Else one
  /// worker would fetch all the finer rows of its group.
  Partition roots_;
  TripleProduct product_;
  std::optional<Matrix> gathered_;
};

}  // namespace rondo::detail

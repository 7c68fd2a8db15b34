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
  [[nodiscard]] Matrix& a() { return *a_; }

 private:
  /// For a nonsymmetric matrix, R^T is smoothed by A^T (Sala and Tuminaro, 2008).
  struct Left {
    Pattern transposed;
    Prolongator q;
  };

  /// The rows of a gathered level are formed where their roots are. Else one worker would import
  /// all the finer rows of its group.
  struct AtRoots {
    Pattern r;
    Pattern a;
  };

  Level(Prolongator p, std::optional<Left> left);
  [[nodiscard]] const Prolongator& r_transposed() const { return left_ ? left_->q : p_; }
  void smooth(const Matrix& a, const RowNorms& norms);
  /// False if RAP would have more nonzeros than `most`.
  bool multiply(const Matrix& a, const RowNorms& norms, const Partition& roots, Offset most);

  Prolongator p_;
  std::optional<Left> left_;
  FloatMatrix r_;
  std::optional<Matrix> a_;
  ProductPlan plan_;
  std::optional<AtRoots> at_roots_;
};

}  // namespace rondo::detail

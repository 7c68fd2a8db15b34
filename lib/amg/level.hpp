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
  static std::unique_ptr<Level> below(Operand<double> a, const RowNorms& norms, Coarsening& how);

  /// Collective. Follows new values of the finer level.
  void update(Operand<double> a, const RowNorms& norms);

  [[nodiscard]] Operand<float> p() const { return p_.operand(); }
  [[nodiscard]] Operand<float> r() const { return {r_, r_values_.data()}; }
  /// Its values are there from set-up or `update` until `take_values`.
  [[nodiscard]] Operand<double> a() const { return {a_->pattern, a_->values.data()}; }
  [[nodiscard]] Buffer<double> take_values() { return std::move(a_->values); }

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
    TripleProduct a;
  };

  Level(Prolongator p, std::optional<Left> left);
  [[nodiscard]] const Prolongator& r_transposed() const { return left_ ? left_->q : p_; }
  Factors smooth(Operand<double> a, const RowNorms& norms);
  /// False if RAP would have more nonzeros than `most`.
  bool multiply(const Factors& factors, const Partition& roots, Offset most);
  Buffer<double> gather_values();

  Prolongator p_;
  std::optional<Left> left_;
  Pattern r_;
  Buffer<float> r_values_;
  std::optional<TripleProduct> a_;
  std::optional<AtRoots> at_roots_;
};

}  // namespace rondo::detail

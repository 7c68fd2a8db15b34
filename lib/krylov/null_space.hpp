#pragma once

#include <optional>
#include <vector>

#include "comm/sum_workspace.hpp"
#include "op/operator.hpp"

namespace rondo::detail {

/// An orthonormal basis of vectors that the matrix takes to zero.
class NullBasis {
 public:
  /// Collective. Any basis will do; vectors that depend on the others are an error.
  NullBasis(SumWorkspace& sums, Index rows, bool with_constants,
            std::vector<Buffer<double>> vectors);
  /// It only projects, by the `original`'s vectors, and may do so at the same time as that does.
  NullBasis(SumWorkspace& sums, const NullBasis& original);

  /// Collective. From now on the vectors are 0 in the rows whose weight is; with none, in no row.
  void restrict_to(std::optional<const double*> row_weights);
  /// Collective. Throws unless `a` takes each of them to zero, as nearly as a solve to `rtol`
  /// needs.
  void check(Operator& a, const double* row_weights, double rtol);
  /// Collective. Whether the transpose takes them to zero too.
  bool is_left_too(Operator& a);

  /// Collective and capturable: takes out of v its part in this space.
  void project(double* v);
  /// The norm of what the last `project` took out, on the device.
  [[nodiscard]] const double* removed() const { return scalars_.data() + 1; }
  /// Those that it was made from. It is of no use afterwards.
  std::vector<Buffer<double>> take_vectors() { return std::move(given_); }

 private:
  void project(double* v, std::size_t count);
  /// Returns the first vector that depends on those before it. All such become zero.
  std::optional<std::size_t> orthonormalize();

  [[nodiscard]] const std::vector<Buffer<double>>& basis() const {
    return original_ != nullptr ? original_->basis_ : basis_;
  }

  const NullBasis* original_ = nullptr;
  SumWorkspace* sums_;
  Index rows_;
  /// The basis has the constants after these, if at all.
  std::vector<Buffer<double>> given_, basis_;
  std::optional<const double*> restriction_;  ///< A worker with no rows has a null pointer.
  Buffer<double> scalars_;
};

}  // namespace rondo::detail

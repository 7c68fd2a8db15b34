#pragma once

// The C API takes arrays before the matrix, and keeps copies on the host for each later matrix.

#include <memory>
#include <optional>
#include <vector>

#include "rondo/solver/options.hpp"

namespace rondo::detail {

/// This rank's vectors and hints. A copy shares their arrays. No call is collective.
class Copies {
 public:
  /// What the next copies need to know: with the host's backend, no pointer is a GPU's.
  void set_backend(std::optional<Backend> backend) { backend_ = backend; }

  void set_null_space(std::int64_t rows, int count, const double* vectors);
  void set_near_null_space(std::int64_t rows, int count, const double* vectors);
  void set_fields(std::int64_t rows, Fields fields);
  void set_coordinates(Points points, int dimensions);
  void set_gradient(const Rows& block);
  /// Each of these two replaces the other.
  void set_schur(const Rows& block);
  void set_schur_diagonal(std::int64_t rows, const double* diagonal);

  /// Throws unless they suit a block of so many rows on that rank.
  void check_rows(std::int64_t rows, int rank) const;
  /// The arrays stay here.
  void add_to(SolverOptions& options) const;

 private:
  template <class T>
  using Array = std::shared_ptr<const std::vector<T>>;

  struct Vectors {
    std::int64_t rows = 0;
    int count = 0;
    Array<double> values;
  };
  struct Sparse {
    Array<std::int64_t> offsets, columns;
    Array<double> values;
    Rows rows;
  };

  template <class T>
  std::vector<T> read(const T* array, std::int64_t count, const char* name) const;
  Array<std::int64_t> copy_indices(const void* array, bool wide, std::int64_t count,
                                   const char* name) const;
  Vectors copy_vectors(std::int64_t rows, int count, const double* vectors, const char* name) const;
  [[nodiscard]] Sparse copy_rows(const Rows& block) const;

  std::optional<Backend> backend_;
  Vectors null_space_, near_null_space_, schur_diagonal_;
  Vectors points_;  ///< Its count is that of the dimensions.
  Array<std::int64_t> fields_;
  std::optional<Sparse> gradient_, schur_;
};

}  // namespace rondo::detail

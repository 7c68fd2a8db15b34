#pragma once

// Some of a distributed vector's entries, and the blocks of a matrix that they pick out.

#include "sparse/matrix.hpp"

namespace rondo::detail {

/// Chosen indices, numbered in their order. Each stays with its worker.
struct Selection {
  Partition partition;
  Buffer<Index> members;        ///< The own index of each that is chosen.
  Buffer<GlobalIndex> numbers;  ///< Of each own index; -1 if it is not chosen.

  /// Collective. `marks` has 1 or 0 for each own index, and one more element. With `fills`, an
  /// index that is not chosen has the number of the last one before it that is.
  Selection(Worker& worker, Buffer<GlobalIndex> marks, bool fills);

  [[nodiscard]] Index count() const { return static_cast<Index>(members.size()); }
  [[nodiscard]] GlobalIndex global_count() const { return partition.rows(); }

  /// Enqueues `part` = the chosen entries of `whole`.
  void gather(Queue& queue, const double* whole, double* part) const;
  /// The other way. It leaves the rest of `whole` alone.
  void scatter(Queue& queue, const double* part, double* whole) const;
};

/// A matrix in CSR whose entries each stem from one place of another array.
struct MappedMatrix {
  Matrix matrix;
  Buffer<Offset> sources;

  /// `scale` times those of `from`. A sliced matrix then needs `values_changed`.
  void take_values(const Matrix& from, double scale = 1);
};

/// Collective. The block of `a`, with its values. `numbers` gives each own column of `a` its place
/// in `columns`, or -1, and keeps their order.
MappedMatrix submatrix(const Matrix& a, const Selection& rows, const Partition& columns,
                       const GlobalIndex* numbers);

inline MappedMatrix submatrix(const Matrix& a, const Selection& rows, const Selection& columns) {
  return submatrix(a, rows, columns.partition, columns.numbers.data());
}

/// Collective. The matrices that `gather` and `scatter` multiply by, if the rest is 0.
Matrix restriction_to(const Selection& chosen, const Pattern& square);
Matrix extension_from(const Selection& chosen, const Pattern& square);

}  // namespace rondo::detail

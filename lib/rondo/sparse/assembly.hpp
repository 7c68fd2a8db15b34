#pragma once

#include <cstdint>
#include <memory>
#include <variant>

#include "rondo/sparse/matrix.hpp"

namespace rondo::detail {

using Indices = std::variant<View<const std::int32_t>, View<const std::int64_t>>;

/// A worker's rows of a square matrix as a user gives them, on its device: global columns in any
/// order, perhaps repeated. `columns` and `values` begin at the entry that `offsets[0]` names. With
/// no rows, `offsets` may be empty.
struct RawRows {
  Indices offsets;
  Indices columns;
  View<const double> values;
  int base = 0;  ///< The index of the first column.
};

/// Checks a user's rows and makes a matrix of them, and remembers where each value went.
class Assembly {
 public:
  /// Collective. Errors name the first bad row.
  Assembly(Worker& worker, const Partition& partition, const RawRows& raw);

  [[nodiscard]] Matrix& matrix() { return *matrix_; }

  /// Collective. Takes values in the user's order. After an error the matrix is as it was.
  void update_values(View<const double> values);

 private:
  /// Gives `csr`, which has the user's offsets, its entries.
  void check_and_sort(const Partition& partition, const RawRows& raw, Csr& csr);

  Worker& worker_;
  /// Empty if the user's order is ours. Else our entry e is the sum of the user's `order[k]`, for k
  /// from `starts[e]` to `starts[e + 1]`.
  Buffer<Offset> order_;
  Buffer<Offset> starts_;
  Buffer<Offset> raw_offsets_;
  std::unique_ptr<Matrix> matrix_;
};

/// Throws if this worker's part of a vector, called `name`, holds a NaN or an infinity.
void refuse_non_finite(Queue& queue, View<const double> vector, GlobalIndex first_row,
                       const char* name);

/// Collective. The partition in which each worker has the number of rows that it gives.
Partition partition_of(Worker& worker, GlobalIndex rows);

}  // namespace rondo::detail

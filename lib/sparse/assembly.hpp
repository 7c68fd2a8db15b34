#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "sparse/matrix.hpp"

namespace rondo::detail {

using Indices = std::variant<View<const std::int32_t>, View<const std::int64_t>>;

/// A worker's rows of a matrix as a user gives them, on its device: global columns in any
/// order, perhaps repeated. `columns` and `values` begin at the entry that `offsets[0]` names. With
/// no rows, `offsets` may be empty.
struct RawRows {
  Indices offsets;
  Indices columns;
  View<const double> values;
  int base = 0;      ///< The index of the first column.
  std::string name;  ///< For messages; empty for the system's own matrix.
};

/// Checks them as `Assembly` does, for a matrix of any shape whose values stay.
Csr checked_rows(Worker& worker, const Partition& rows, const Partition& columns,
                 const RawRows& raw);

/// Where a user's values go: our entry e is the sum of their `order[k]`, for k from `starts[e]` to
/// `starts[e + 1]`. Each is empty where it would be the identity.
struct ValueMap {
  Buffer<Offset> order;
  Buffer<Offset> starts;
  Buffer<Offset> raw_offsets;  ///< Of the user's rows, if there are `starts`.
};

/// Checks a user's rows and makes a matrix of them, and remembers where each value went.
class Assembly {
 public:
  /// Collective. Errors name the first bad row. If the matrix `may_be_compact`, it reads values
  /// where they lie until it is: these, and those of `update_values`.
  Assembly(Worker& worker, const Partition& partition, const RawRows& raw,
           bool may_be_compact = false);
  /// For one that Rondo has made. New values come in its order.
  explicit Assembly(Matrix matrix) : worker_(matrix.worker()), matrix_(std::move(matrix)) {}

  [[nodiscard]] Matrix& matrix() { return matrix_.value(); }

  /// Collective. Takes values in the user's order. Those in the matrix's own are not checked.
  void update_values(View<const double> values);
  /// Throws if this worker's rows hold a NaN or an infinity.
  void check_values();
  /// Whether each of this worker's rows names the columns that it did, each as often. If they come
  /// in another order, that becomes the user's order.
  bool match_pattern(const RawRows& raw);

  /// Collective. Puts `diagonal` into the rows whose weight is 0, so that no preconditioner meets
  /// an empty row. True if the pattern lacked a place for that: the matrix is then a new one.
  bool fill_inactive_rows(const double* row_weights, double diagonal);
  /// The places that this has added, on all workers.
  [[nodiscard]] Offset added_entries() const { return added_entries_; }

 private:
  Worker& worker_;
  ValueMap map_;
  Offset added_entries_ = 0;
  std::optional<Matrix> matrix_;
};

/// Undoes `fill_inactive_rows`, in a matrix that is not sliced or in its transpose.
void clear_inactive_diagonals(Matrix& a, const double* row_weights);

/// Throws if this worker's part of a vector, called `name`, holds a NaN or an infinity.
void refuse_non_finite(Queue& queue, View<const double> vector, GlobalIndex first_row,
                       const char* name);

/// Throws if b is not 0 in one of this worker's rows whose weight is.
void refuse_inactive_load(Queue& queue, View<const double> b, const double* row_weights,
                          GlobalIndex first_row, const std::string& matrix = {});

/// Collective. The partition in which each worker has the number of rows that it gives.
Partition partition_of(Worker& worker, GlobalIndex rows);

}  // namespace rondo::detail

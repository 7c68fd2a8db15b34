#pragma once

#include <vector>

#include "sparse/import.hpp"
#include "sparse/matrix.hpp"

namespace rondo::detail {

/// The global index of each local column.
struct ColumnNames {
  GlobalIndex first = 0;
  Index own = 0;
  const GlobalIndex* ghosts = nullptr;

  RONDO_HD GlobalIndex operator()(Index column) const {
    return column < own ? first + column : ghosts[column - own];
  }
};

struct PatternView {
  Index rows = 0;
  Index own_columns = 0;
  /// The threads that share a row on a GPU: a power of two, up to a warp. It fixes the order of a
  /// row's sum, and so follows from global sizes.
  int lanes = 1;
  const Offset* offsets = nullptr;
  const Index* columns = nullptr;

  [[nodiscard]] RONDO_HD Offset length(Index row) const { return offsets[row + 1] - offsets[row]; }
};

/// Where the entries of a distributed matrix are, numbered and ordered as in `Csr`. The values are
/// kept apart, as they come in either precision and may not last as long.
class Pattern {
 public:
  /// Collective. `csr` has no values.
  Pattern(Worker& worker, Partition rows, Partition columns, Csr csr);
  /// Collective. The matrix must outlive it.
  explicit Pattern(const Matrix& matrix);

  [[nodiscard]] Worker& worker() const { return worker_; }
  [[nodiscard]] Queue& queue() const { return worker_.queue(); }
  [[nodiscard]] const Partition& row_partition() const { return rows_; }
  [[nodiscard]] const Partition& column_partition() const { return columns_; }
  [[nodiscard]] Index rows() const { return view_.rows; }
  [[nodiscard]] GlobalIndex first_row() const { return rows_.first(worker_.id()); }
  [[nodiscard]] Offset nonzeros() const { return nonzeros_; }
  [[nodiscard]] Offset global_nonzeros() const { return global_nonzeros_; }
  /// Over all workers.
  [[nodiscard]] double mean_length() const;
  [[nodiscard]] const std::vector<GlobalIndex>& ghosts() const { return csr_.ghosts; }
  /// Of its ghosts.
  [[nodiscard]] const Import& import() const { return import_; }
  [[nodiscard]] const PatternView& view() const { return view_; }
  [[nodiscard]] ColumnNames names() const {
    return {columns_.first(worker_.id()), view_.own_columns, ghost_names_.data()};
  }

 private:
  void describe(const Offset* offsets, const Index* columns, Offset nonzeros);

  Worker& worker_;
  Partition rows_;
  Partition columns_;
  Csr csr_;
  Import import_;
  Buffer<GlobalIndex> ghost_names_;
  PatternView view_;
  Offset nonzeros_ = 0;
  Offset global_nonzeros_ = 0;
};

/// A pattern, with values on the device.
template <class Value>
struct Operand {
  const Pattern& pattern;
  const Value* values;
};

/// Collective. The pattern with one entry a row, in the global column that `targets` names on the
/// device; none where that is negative.
Pattern pattern_of_map(Worker& worker, const Partition& rows, const Partition& columns,
                       const GlobalIndex* targets);

}  // namespace rondo::detail

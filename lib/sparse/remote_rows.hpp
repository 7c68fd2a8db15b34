#pragma once

// Copies of the rows that other workers have of a matrix.

#include "sparse/matrix.hpp"

namespace rondo::detail {

template <class Value>
struct Row {
  const Index* columns;
  const Value* values;
  Index length;
};

/// A worker's own rows of a matrix, and after them its ghost rows.
template <class Value>
struct GhostedRows {
  BasicCsrView<Value> own;
  BasicCsrView<Value> ghosts;  ///< Its `global` serves the columns of both.

  RONDO_HD Row<Value> operator[](Index row) const {
    const bool is_own = row < own.rows;
    const Offset* const at = is_own ? own.offsets + row : ghosts.offsets + (row - own.rows);
    return {(is_own ? own.columns : ghosts.columns) + at[0],
            (is_own ? own.values : ghosts.values) + at[0], static_cast<Index>(at[1] - at[0])};
  }
};

/// Their columns are numbered as the matrix's are; those that it lacks come after its ghosts.
template <class Value>
class GhostRows {
 public:
  /// Collective. `exchange` is over the matrix's row partition.
  GhostRows(const BasicMatrix<Value>& a, const Exchange& exchange);

  [[nodiscard]] const GhostedRows<Value>& view() const { return view_; }
  /// The global indices of the columns that are not this worker's.
  [[nodiscard]] const std::vector<GlobalIndex>& ghosts() const { return csr_.ghosts; }

 private:
  Csr csr_;
  Buffer<Value> values_;
  Buffer<GlobalIndex> ghosts_on_device_;
  GhostedRows<Value> view_;
};

/// Collective. The same matrix, with its rows where `to` has them.
template <class Value>
BasicMatrix<Value> move_rows(const BasicMatrix<Value>& a, const Partition& to);

}  // namespace rondo::detail

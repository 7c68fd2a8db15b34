#pragma once

#include <vector>

#include "sparse/pattern.hpp"

namespace rondo::detail {

inline constexpr int kEntriesALane = 4;

template <class Value>
struct Row {
  const Index* columns;
  const Value* values;
  Index length;
};

/// A worker's own rows of a matrix, and after them the ones that it imported.
template <class Value>
struct RowsView {
  struct Part {
    const Offset* offsets;
    const Index* columns;
    const Value* values;
  };

  Index own_rows;
  int lane_bits;  ///< Two to this power of threads share a row, with about `kEntriesALane` each.
  Part own;
  Part ghosts;
  ColumnNames names;

  RONDO_HD Row<Value> operator[](Index row) const {
    const bool is_own = row < own_rows;
    const Offset* const at = is_own ? own.offsets + row : ghosts.offsets + (row - own_rows);
    return {(is_own ? own.columns : ghosts.columns) + at[0],
            (is_own ? own.values : ghosts.values) + at[0], static_cast<Index>(at[1] - at[0])};
  }
};

/// Copies of other workers' rows of a matrix. Their columns are numbered as the matrix's are; the
/// ones that it does not have come after its ghosts.
template <class Value>
class GhostRows {
 public:
  /// Collective. `import` is over the matrix's row partition.
  GhostRows(Operand<Value> matrix, const Import& import);

  [[nodiscard]] const RowsView<Value>& view() const { return view_; }
  /// The global indices of the columns that are not this worker's.
  [[nodiscard]] const std::vector<GlobalIndex>& ghosts() const { return ghosts_; }

 private:
  std::vector<GlobalIndex> ghosts_;
  Buffer<GlobalIndex> ghost_names_;
  Buffer<Offset> offsets_;
  Buffer<Index> columns_;
  Buffer<Value> values_;
  RowsView<Value> view_{};
};

}  // namespace rondo::detail

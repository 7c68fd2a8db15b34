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

/// Among the entries of the own rows, or of the ghost rows.
struct RowPlace {
  Offset start;
  Index length;
  bool is_own;
};

/// A worker's own rows of a matrix, and after them ghost rows.
template <class Value>
struct GhostedRows {
  BasicCsrView<Value> own;
  BasicCsrView<Value> ghosts;  ///< Its `global` serves the columns of both.
  const Index* row_of_ghost;

  [[nodiscard]] RONDO_HD RowPlace place(Index row) const {
    const bool is_own = row < own.rows;
    const Offset* const at =
        is_own ? own.offsets + row : ghosts.offsets + row_of_ghost[row - own.rows];
    return {at[0], static_cast<Index>(at[1] - at[0]), is_own};
  }

  RONDO_HD Row<Value> operator[](Index row) const {
    const auto [start, length, is_own] = place(row);
    return {(is_own ? own.columns : ghosts.columns) + start,
            (is_own ? own.values : ghosts.values) + start, length};
  }
};

/// The pattern of an exchange's ghosts' rows, in ascending order. Their columns are numbered as the
/// matrix's are, and those that it lacks come after its ghosts.
class GhostRows {
 public:
  /// Collective. It refers to `by`, which is over the matrix's row partition. `known` starts with
  /// the matrix's ghosts.
  GhostRows(const Pattern& a, const Exchange& by, GhostsView known);

  /// Collective. Fills `values` with `scale` times those of a matrix with that pattern.
  template <class To, class From>
  void fetch_values(const BasicCsrView<From>& a, View<To> values, double scale = 1) const;

  /// `a` is the view of the own rows.
  template <class Value, class Own>
  [[nodiscard]] BasicCsrView<Value> csr(const BasicCsrView<Own>& a, const Value* values) const {
    return {rows(),
            a.own_columns,
            offsets_.data(),
            columns_.data(),
            values,
            a.lanes,
            {a.global.first, a.own_columns, ghosts_.list.data()}};
  }
  [[nodiscard]] Index rows() const { return static_cast<Index>(by_.scatter().received()); }
  [[nodiscard]] std::size_t nonzeros() const { return columns_.size(); }
  /// Of the columns, of these rows and the own ones.
  [[nodiscard]] GhostsView ghosts() const { return ghosts_.view(); }

 private:
  const Exchange& by_;
  /// Of the rows that arrive, and then of those that are sent, as if they followed.
  Buffer<Offset> offsets_;
  Scatter entries_;
  Buffer<Index> columns_;
  Ghosts ghosts_;
};

}  // namespace rondo::detail

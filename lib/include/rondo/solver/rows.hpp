#pragma once

#include <cstdint>
#include <type_traits>

namespace rondo {
namespace detail {

template <class T>
concept IndexType = std::is_integral_v<T> && std::is_signed_v<T> &&
    (sizeof(T) == 4 || sizeof(T) == 8);

}  // namespace detail

/// A block of consecutive rows of a matrix, in CSR, on the host or on a GPU. The blocks of all
/// ranks, in order, are the matrix. Columns are global; they may be in any order, and repeated ones
/// are summed.
class Rows {
 public:
  /// Row i has the entries from `offsets[i]` up to `offsets[i + 1]`. Offsets and columns count
  /// from `base`, which is 0 or 1.
  template <detail::IndexType Offset, detail::IndexType Column>
  Rows(std::int64_t count, const Offset* offsets, const Column* columns, const double* values,
       int base = 0)
      : count(count),
        offsets(offsets),
        columns(columns),
        values(values),
        base(base),
        wide_offsets(sizeof(Offset) == 8),
        wide_columns(sizeof(Column) == 8) {}

  std::int64_t count;
  const void* offsets;
  const void* columns;
  const double* values;
  int base;
  bool wide_offsets;
  bool wide_columns;
};

}  // namespace rondo

#pragma once

#include <algorithm>
#include <cmath>

#include "sparse/pattern.hpp"
#include "support/expect.hpp"
#include "systems.hpp"

namespace rondo::test {

/// The rows must also be in the order of their global columns.
template <class Value>
void expect_rows(detail::Operand<Value> matrix, const std::function<Entries(GlobalIndex)>& row,
                 double tolerance) {
  const detail::Pattern& pattern = matrix.pattern;
  Queue& queue = pattern.queue();
  const auto offsets = queue.read(View(pattern.view().offsets, pattern.rows() + 1));
  const auto columns = queue.read(View(pattern.view().columns, pattern.nonzeros()));
  const auto values = queue.read(View(matrix.values, pattern.nonzeros()));
  detail::ColumnNames names = pattern.names();
  names.ghosts = pattern.ghosts().data();
  EXPECT(std::is_sorted(pattern.ghosts().begin(), pattern.ghosts().end()));
  for (Index i = 0; i < pattern.rows(); ++i) {
    const Entries expected = row(pattern.first_row() + i);
    EXPECT(offsets[i + 1] - offsets[i] == std::ssize(expected));
    Offset k = offsets[i];
    for (const auto& [column, value] : expected) {
      EXPECT(names(columns[k]) == column);
      EXPECT(std::fabs(values[k++] - value) <= tolerance);
    }
  }
}

}  // namespace rondo::test

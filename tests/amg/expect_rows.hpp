#pragma once

#include <algorithm>
#include <cmath>

#include "sparse/matrix.hpp"
#include "support/expect.hpp"
#include "systems.hpp"

namespace rondo::test {

/// The rows must also be in the order of their global columns.
template <class Value>
void expect_rows(const detail::BasicMatrix<Value>& matrix,
                 const std::function<Entries(GlobalIndex)>& row, double tolerance) {
  Queue& queue = matrix.queue();
  const auto offsets = queue.read(View(matrix.csr().offsets, matrix.rows() + 1));
  const auto columns = queue.read(View(matrix.csr().columns, matrix.nonzeros()));
  const auto values = queue.read(View(matrix.csr().values, matrix.nonzeros()));
  detail::LocalToGlobal global = matrix.csr().global;
  const std::vector<GlobalIndex> ghosts = queue.read(matrix.ghosts());
  global.ghosts = ghosts.data();
  EXPECT(std::ranges::adjacent_find(ghosts, std::greater_equal{}) == ghosts.end());
  for (Index k = 0; k < std::ssize(ghosts); ++k) {
    EXPECT(std::ranges::count(columns, global.own + k) > 0);
  }
  for (Index i = 0; i < matrix.rows(); ++i) {
    const Entries expected = row(matrix.first_row() + i);
    EXPECT(offsets[i + 1] - offsets[i] == std::ssize(expected));
    Offset k = offsets[i];
    for (const auto& [column, value] : expected) {
      EXPECT(global(columns[k]) == column);
      EXPECT(std::fabs(values[k++] - value) <= tolerance);
    }
  }
}

}  // namespace rondo::test

#pragma once

#include <cstdint>
#include <vector>

#include "sparse/partition.hpp"

namespace rondo::detail {

struct BlockSize {
  std::int64_t rows = 0;
  std::int64_t entries = 0;

  BlockSize& operator+=(const BlockSize& other) {
    rows += other.rows;
    entries += other.entries;
    return *this;
  }
};

/// Where the ranks' blocks go when each group joins its own, in the order of their ranks. The
/// groups follow in the order of their leaders, which renumbers the rows unless groups are
/// consecutive.
class GroupLayout {
 public:
  GroupLayout() = default;
  GroupLayout(const std::vector<int>& leaders, const std::vector<BlockSize>& blocks, int rank);

  /// Calls `put(k, ours)` for each of the user's `count` columns, which start at `base`. One that
  /// is no column stays so, and keeps its number if it can.
  template <class Column, class Put>
  void renumber(const Column* columns, std::int64_t count, int base, Put put) const {
    GlobalIndex first = 0;
    GlobalIndex end = 0;
    GlobalIndex shift = 0;
    for (std::int64_t k = 0; k < count; ++k) {
      const GlobalIndex column = std::max<GlobalIndex>(columns[k], -kFar) - base;
      if (column < first || column >= end) {
        const int rank = column >= 0 && column < users_.rows() ? users_.owner(column) : -1;
        first = rank < 0 ? 0 : users_.first(rank);
        end = rank < 0 ? 0 : users_.first(rank + 1);
        shift = rank < 0 ? 0 : our_firsts_[rank] - first;
      }
      put(k, std::min(column + shift, kFar));
    }
  }

  [[nodiscard]] GlobalIndex all_rows() const { return users_.rows(); }
  /// The user's numbers of the group's rows.
  [[nodiscard]] std::vector<GlobalIndex> users_rows() const;

  BlockSize own, before,
      group;                    ///< This rank's block, those before it in its group, and all those.
  GlobalIndex first_row = 0;    ///< Of the group, in our numbering.
  GlobalIndex users_first = 0;  ///< Of this rank's block, in the user's.

 private:
  static constexpr GlobalIndex kFar = INT64_MAX - 1;

  Partition users_;
  std::vector<GlobalIndex> our_firsts_;
  std::vector<int> members_;
};

}  // namespace rondo::detail

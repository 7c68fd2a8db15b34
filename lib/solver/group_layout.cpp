#include "solver/group_layout.hpp"

#include <algorithm>
#include <numeric>

namespace rondo::detail {

GroupLayout::GroupLayout(const std::vector<int>& leaders, const std::vector<BlockSize>& blocks,
                         int rank)
    : own(blocks[rank]), our_firsts_(blocks.size()) {
  std::vector<GlobalIndex> firsts{0};
  for (const BlockSize& block : blocks) firsts.push_back(firsts.back() + block.rows);
  users_ = Partition(std::move(firsts));

  std::vector<int> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int one) { return leaders[one]; });
  GlobalIndex next = 0;
  for (const int one : order) {
    our_firsts_[one] = std::exchange(next, next + blocks[one].rows);
    if (leaders[one] != leaders[rank]) continue;
    if (one == rank) before = group;
    group += blocks[one];
    members_.push_back(one);
  }
  users_first = users_.first(rank);
  first_row = our_firsts_[leaders[rank]];
}

std::vector<GlobalIndex> GroupLayout::users_rows() const {
  std::vector<GlobalIndex> rows(group.rows);
  auto next = rows.begin();
  for (const int member : members_) {
    std::iota(next, next + users_.count(member), users_.first(member));
    next += users_.count(member);
  }
  return rows;
}

}  // namespace rondo::detail

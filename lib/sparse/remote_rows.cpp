#include "sparse/remote_rows.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace rondo::detail {
namespace {

/// The pattern of `rows`. Its ghosts are the given ones, and then any others in ascending order.
Csr pattern_on_device(Queue& queue, const HostRows& rows, LocalToGlobal local,
                      std::vector<GlobalIndex> ghosts) {
  const auto is_own = [&](GlobalIndex j) {
    return j >= local.first && j < local.first + local.own;
  };
  const auto given = std::ssize(ghosts);
  std::unordered_map<GlobalIndex, Index> numbers;
  for (const GlobalIndex ghost : ghosts) numbers.try_emplace(ghost);
  for (const GlobalIndex j : rows.columns) {
    if (!is_own(j) && numbers.try_emplace(j).second) ghosts.push_back(j);
  }
  std::sort(ghosts.begin() + given, ghosts.end());
  for (Index next = local.own; const GlobalIndex ghost : ghosts) numbers[ghost] = next++;
  std::vector<Index> columns(rows.columns.size());
  std::ranges::transform(rows.columns, columns.begin(), [&](GlobalIndex j) {
    return is_own(j) ? static_cast<Index>(j - local.first) : numbers[j];
  });
  return {{queue, rows.offsets}, {queue, columns}, {}, std::move(ghosts)};
}

}  // namespace

template <class Value>
GhostRows<Value>::GhostRows(const BasicMatrix<Value>& a, const Exchange& exchange)
    : csr_{.ghosts = a.ghosts()}, view_{a.csr(), a.csr()} {
  const HostRows rows = exchange.fetch_rows(a.csr());
  if (exchange.sources().empty()) return;
  csr_ = pattern_on_device(a.queue(), rows, view_.own.global, std::move(csr_.ghosts));
  values_ = {a.queue(), std::vector<Value>(rows.values.begin(), rows.values.end())};
  ghosts_on_device_ = {a.queue(), csr_.ghosts};
  view_.ghosts = {static_cast<Index>(rows.offsets.size()) - 1, view_.own.own_columns,
                  csr_.offsets.data(), csr_.columns.data(), values_.data()};
  view_.ghosts.global = {view_.own.global.first, view_.own.own_columns, ghosts_on_device_.data()};
}

template <class Value>
BasicMatrix<Value> move_rows(const BasicMatrix<Value>& a, const Partition& to) {
  std::vector<GlobalIndex> block(to.count(a.worker().id()));
  std::iota(block.begin(), block.end(), to.first(a.worker().id()));
  const HostRows rows = Exchange(a.worker(), a.row_partition(), block).fetch_rows(a.csr());
  Pattern moved(a.worker(), to, a.column_partition(),
                pattern_on_device(a.queue(), rows, a.csr().global, {}));
  return BasicMatrix<Value>(
      std::move(moved), {a.queue(), std::vector<Value>(rows.values.begin(), rows.values.end())});
}

template class GhostRows<float>;
template class GhostRows<double>;
template FloatMatrix move_rows(const FloatMatrix&, const Partition&);
template Matrix move_rows(const Matrix&, const Partition&);

}  // namespace rondo::detail

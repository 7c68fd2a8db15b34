#include "sparse/csr.hpp"

#include <algorithm>
#include <string>

#include "rondo/runtime/error.hpp"
#include "sparse/find.hpp"

namespace rondo::detail {

template <class Column>
void localize(Queue& queue, View<const Column> global, GlobalIndex first, GlobalIndex own, Csr& csr,
              bool all_own) {
  const auto entries = static_cast<Offset>(global.size());
  csr.columns = {queue, global.size()};
  Index* const local = csr.columns.data();
  const auto number_if_own = [=] RONDO_HD(Offset k) {
    const GlobalIndex column = global[k] - first;
    const bool is_own = column >= 0 && column < own;
    local[k] = is_own ? static_cast<Index>(column) : -1;
    return !is_own && global[k] >= 0;
  };
  if (all_own) return for_each(queue, entries, number_if_own);
  csr.ghosts = find_all<GlobalIndex>(queue, entries, number_if_own,
                                     [=] RONDO_HD(Offset k) { return global[k]; });
  if (csr.ghosts.empty()) return;
  std::sort(csr.ghosts.begin(), csr.ghosts.end());
  csr.ghosts.erase(std::unique(csr.ghosts.begin(), csr.ghosts.end()), csr.ghosts.end());
  csr.ghosts.shrink_to_fit();
  const auto count = static_cast<Offset>(csr.ghosts.size());
  if (own + count > kMostLocalRows) {
    throw Error(ErrorKind::invalid_input, "a device's rows refer to " +
                                              std::to_string(own + count) +
                                              " columns, too many for one; use more devices");
  }
  const Buffer<GlobalIndex> sorted(queue, csr.ghosts);
  const GlobalIndex* const ghosts = sorted.data();
  for_each(queue, entries, [=] RONDO_HD(Offset k) {
    if (local[k] >= 0 || global[k] < 0) return;
    local[k] = static_cast<Index>(own + lower_bound<GlobalIndex>(ghosts, 0, count, global[k]));
  });
}

template void localize(Queue&, View<const std::int32_t>, GlobalIndex, GlobalIndex, Csr&, bool);
template void localize(Queue&, View<const std::int64_t>, GlobalIndex, GlobalIndex, Csr&, bool);

}  // namespace rondo::detail

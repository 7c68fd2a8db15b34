#include "sparse/csr.hpp"

#include <algorithm>
#include <string>

#include "rondo/runtime/error.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/atomic.hpp"
#include "runtime/scan.hpp"

namespace rondo::detail {

template <class Column>
void localize(Queue& queue, View<const Column> global, GlobalIndex first, GlobalIndex own,
              Csr& csr) {
  const auto entries = static_cast<Offset>(global.size());
  csr.columns = {queue, global.size()};
  Index* const local = csr.columns.data();
  Buffer<std::int64_t> counts(queue, 2);
  queue.zero(counts);
  std::int64_t* const found = counts.data();
  for_each(queue, entries, [=] RONDO_HD(Offset k) {
    const GlobalIndex column = global[k] - first;
    const bool is_own = column >= 0 && column < own;
    local[k] = is_own ? static_cast<Index>(column) : -1;
    if (!is_own && global[k] >= 0) atomic_add(found, 1);
  });
  Buffer<GlobalIndex> remote(queue, read_one(queue, found));
  csr.ghosts.clear();
  if (remote.empty()) return;

  GlobalIndex* const listed = remote.data();
  for_each(queue, entries, [=] RONDO_HD(Offset k) {
    if (local[k] < 0 && global[k] >= 0) listed[atomic_add(found + 1, 1)] = global[k];
  });
  csr.ghosts = queue.read(remote);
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

template void localize(Queue&, View<const std::int32_t>, GlobalIndex, GlobalIndex, Csr&);
template void localize(Queue&, View<const std::int64_t>, GlobalIndex, GlobalIndex, Csr&);

}  // namespace rondo::detail

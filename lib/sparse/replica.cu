#include "sparse/replica.hpp"

#include <algorithm>

#include "rondo/runtime/launch.hpp"
#include "sparse/assembly.hpp"

namespace rondo::detail {
namespace {

Pattern whole_pattern(const Pattern& pattern, const AllGather& rows, const AllGather& entries) {
  Queue& queue = pattern.queue();
  const CsrView a = pattern.csr();
  const Offset own = pattern.nonzeros();
  const Offset first_entry = entries.first();
  const GlobalIndex n = pattern.row_partition().rows();
  Buffer<Offset> own_ends(queue, a.rows);
  Buffer<Index> own_columns(queue, own);
  Csr csr{Buffer<Offset>(queue, n + 1), Buffer<Index>(queue, pattern.global_nonzeros())};
  Offset* const ends = own_ends.data();
  Index* const columns = own_columns.data();
  Offset* const offsets = csr.offsets.data();
  for_each(queue, std::max<Offset>(own, a.rows + 1), [=] RONDO_HD(Offset k) {
    if (k == 0) offsets[0] = 0;
    if (k < a.rows) ends[k] = first_entry + a.offsets[k + 1];
    if (k < own) columns[k] = static_cast<Index>(a.global(a.columns[k]));
  });
  rows.gather(ends, offsets + 1);
  entries.gather(columns, csr.columns.data());
  const Partition all({0, n});
  return {alone(pattern.worker()), all, all, std::move(csr)};
}

}  // namespace

AllGather::AllGather(Worker& worker, Partition parts)
    : worker_(worker), parts_(std::move(parts)), starts_(worker.queue(), parts_.starts()) {
  for (int k = 0; k < worker.team_size(); ++k) longest_ = std::max(longest_, parts_.count(k));
}

template <class T>
void AllGather::gather(const T* own, T* whole, int width) const {
  Queue& queue = worker_.queue();
  Buffer<T> room(queue, positions() * width);
  T* const all = room.data();
  T* const mine = all + own_position() * width;
  const SlotsView index_at = slots();
  for_each(queue, parts_.count(worker_.id()) * width, [=] RONDO_HD(Offset k) { mine[k] = own[k]; });
  in_step(worker_, [&] { enqueue(all, width); });
  for_each(queue, std::ssize(room), [=] RONDO_HD(Offset k) {
    const GlobalIndex index = index_at(k / width);
    if (index >= 0) whole[index * width + k % width] = all[k];
  });
}

template void AllGather::gather(const double*, double*, int) const;
template void AllGather::gather(const std::int32_t*, std::int32_t*, int) const;
template void AllGather::gather(const Values<double, 3>*, Values<double, 3>*, int) const;

Replica::Replica(const Pattern& a)
    : rows_(a.worker(), a.row_partition()),
      entries_(a.worker(), partition_of(a.worker(), a.nonzeros())),
      matrix_(whole_pattern(a, rows_, entries_)) {}

}  // namespace rondo::detail

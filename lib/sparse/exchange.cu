#include "sparse/exchange.hpp"

#include <algorithm>
#include <map>

#include "comm/host_comm.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/scan.hpp"

namespace rondo::detail {
namespace {

/// Sends the records that were picked, and returns those of the ghosts. A record is
/// `size_of(its first item)` items.
template <class T, class SizeOf>
std::vector<T> deliver(const Exchange& plan, const std::vector<T>& picked, SizeOf size_of) {
  const auto take = [&](const T*& next, Index records, std::vector<T>& into) {
    const T* const first = next;
    for (Index k = 0; k < records; ++k) next += size_of(*next);
    into.insert(into.end(), first, next);
  };
  Parcels<T> parcels;
  const T* unsent = picked.data();
  for (const auto& to : plan.targets()) take(unsent, to.count, parcels[to.worker]);
  parcels = host_comm(plan.worker()).exchange(std::move(parcels));
  std::map<int, const T*> unread;
  for (const auto& [from, parcel] : parcels) unread[from] = parcel.data();
  std::vector<T> arrived;
  for (const auto& from : plan.sources()) take(unread[from.worker], from.count, arrived);
  return arrived;
}

std::vector<std::byte> pick_bytes(Queue& queue, View<const Index> picks, const std::byte* items,
                                  std::size_t item_bytes) {
  if (picks.empty()) return {};
  Buffer<std::byte> picked(queue, picks.size() * item_bytes);
  std::byte* const out = picked.data();
  for_each(queue, std::ssize(picked), [=] RONDO_HD(std::size_t at) {
    out[at] = items[picks[at / item_bytes] * item_bytes + at % item_bytes];
  });
  return queue.read(picked);
}

/// A row travels as one of these that holds its length, and then its entries.
struct RowItem {
  GlobalIndex column;
  double value;
};

template <class Value>
std::vector<RowItem> pick_rows(Queue& queue, View<const Index> rows, BasicCsrView<Value> a) {
  if (rows.empty()) return {};
  Buffer<Offset> starts(queue, rows.size() + 1);
  Offset* const start = starts.data();
  for_each(queue, std::ssize(rows), [=] RONDO_HD(Index i) { start[i] = 1 + a.length(rows[i]); });
  Buffer<RowItem> picked(queue, counts_to_offsets(queue, starts));
  RowItem* const items = picked.data();
  for_each(queue, std::ssize(rows), [=] RONDO_HD(Index i) {
    RowItem* out = items + start[i];
    *out++ = {a.length(rows[i]), 0};
    for (Offset k = a.offsets[rows[i]]; k < a.offsets[rows[i] + 1]; ++k) {
      *out++ = {a.global(a.columns[k]), a.values[k]};
    }
  });
  return queue.read(picked);
}

}  // namespace

Exchange::Exchange(Worker& worker, Partition partition, std::span<const GlobalIndex> ghosts)
    : worker_(worker), partition_(std::move(partition)), received_(worker.queue(), ghosts.size()) {
  Parcels<Index> wanted;
  for (Index k = 0; const GlobalIndex ghost : ghosts) {
    const int owner = partition_.owner(ghost);
    if (sources_.empty() || sources_.back().worker != owner) sources_.push_back({owner, k, 0});
    ++sources_.back().count;
    ++k;
    wanted[owner].push_back(static_cast<Index>(ghost - partition_.first(owner)));
  }
  if (is_idle()) return;
  const Parcels<Index> asked = host_comm(worker).exchange(std::move(wanted));
  const bool in_runs = std::all_of(asked.begin(), asked.end(), [](const auto& parcel) {
    return parcel.second.back() - parcel.second.front() + 1 == std::ssize(parcel.second);
  });
  std::vector<Index> picks;
  for (const auto& [target, rows] : asked) {
    targets_.push_back({target, in_runs ? rows.front() : static_cast<Index>(picks.size()),
                        static_cast<Index>(rows.size())});
    picks.insert(picks.end(), rows.begin(), rows.end());
  }
  picks_ = {worker.queue(), picks};
  packed_ = {worker.queue(), in_runs ? 0 : picks.size()};
}

template <class T>
void Exchange::exchange(const T* own, const Overlap& overlap) {
  static_assert(sizeof(T) <= sizeof(double));
  T* const packed = reinterpret_cast<T*>(packed_.data());
  const Index* const picks = picks_.data();
  for_each(worker_.queue(), std::ssize(packed_),
           [=] RONDO_HD(Index k) { packed[k] = own[picks[k]]; });
  const T* const outgoing = packed_.empty() ? own : packed;
  T* const incoming = reinterpret_cast<T*>(received_.data());

  into_scratch(worker_.queue(), [&] {
    Communicator::Group group = worker_.comm().group();
    for (const Neighbour& to : targets_) group.send(View(outgoing + to.first, to.count), to.worker);
    for (const Neighbour& from : sources_) {
      group.receive(View(incoming + from.first, from.count), from.worker);
    }
    if (overlap.along) overlap.along(group);
    group.end(overlap.meanwhile);
  });
}

void Exchange::fetch_bytes(const void* own, void* ghosts, std::size_t item_bytes) const {
  if (is_idle()) return;
  Queue& queue = worker_.queue();
  const auto picked = pick_bytes(queue, picks_, static_cast<const std::byte*>(own), item_bytes);
  const auto arrived = deliver(*this, picked, [&](std::byte) { return item_bytes; });
  queue.copy(View(static_cast<std::byte*>(ghosts), arrived.size()), arrived);
}

template <class Value>
HostRows Exchange::fetch_rows(BasicCsrView<Value> own) const {
  HostRows rows;
  if (is_idle()) return rows;
  const auto arrived = deliver(*this, pick_rows(worker_.queue(), picks_, own),
                               [](const RowItem& head) { return 1 + head.column; });
  for (auto head = arrived.begin(); head != arrived.end(); head += 1 + head->column) {
    for (const RowItem& entry : std::span(head + 1, head->column)) {
      rows.columns.push_back(entry.column);
      rows.values.push_back(entry.value);
    }
    rows.offsets.push_back(std::ssize(rows.columns));
  }
  return rows;
}

std::vector<RowColumn> Exchange::send_to_owners(const std::vector<RowColumn>& places) const {
  if (is_idle()) return places;
  Parcels<RowColumn> parcels;
  for (const RowColumn& place : places) parcels[partition_.owner(place.column)].push_back(place);
  std::vector<RowColumn> arrived;
  for (const auto& [from, parcel] : host_comm(worker_).exchange(std::move(parcels))) {
    arrived.insert(arrived.end(), parcel.begin(), parcel.end());
  }
  return arrived;
}

template void Exchange::exchange(const double*, const Overlap&);
template void Exchange::exchange(const float*, const Overlap&);
template HostRows Exchange::fetch_rows(BasicCsrView<double>) const;
template HostRows Exchange::fetch_rows(BasicCsrView<float>) const;

}  // namespace rondo::detail

#include "sparse/ghost_rows.hpp"

#include "runtime/scan.hpp"
#include "sparse/fold.hpp"

namespace rondo::detail {
namespace {

Buffer<Offset> trade_lengths(const Pattern& pattern, const Exchange& by) {
  Queue& queue = pattern.queue();
  const CsrView a = pattern.csr();
  const View<const Index> picks = by.picks();
  Buffer<Offset> offsets(queue, by.scatter().received() + picks.size() + 1);
  Offset* const sent = offsets.data() + by.scatter().received();
  for_each(queue, std::ssize(picks), [=] RONDO_HD(Offset k) { sent[k] = a.length(picks[k]); });
  by.scatter().run(Cargo::of(sent, offsets.data()));
  enqueue_counts_to_offsets(queue, offsets);
  return offsets;
}

/// The same neighbours, with entries in place of rows.
Scatter count_entries(const Scatter& rows, const Offset* offsets) {
  std::vector<std::int64_t> ends;
  for (const Neighbour& one : rows.neighbours()) ends.push_back(one.received.end());
  for (const Neighbour& one : rows.neighbours()) ends.push_back(rows.received() + one.sent.end());
  ends = read_counts(rows.worker().queue(), offsets, ends);
  ends.insert(ends.begin(), 0);
  const std::size_t count = rows.neighbours().size();
  std::vector<Neighbour> entries;
  for (std::size_t k = 0; k < count; ++k) {
    const Neighbour one{rows.neighbours()[k].worker,
                        {ends[count + k] - ends[count], ends[count + k + 1] - ends[count + k]},
                        {ends[k], ends[k + 1] - ends[k]}};
    if (one.sent.count + one.received.count > 0) entries.push_back(one);
  }
  return Scatter(rows.worker(), std::move(entries));
}

/// Sends `item(entry)` for the entries of the picked rows. `starts` are theirs in `GhostRows`.
template <class T, class Value, class Item>
void trade_entries(const Scatter& entries, BasicCsrView<Value> a, View<const Index> picks,
                   const Offset* starts, Item item, T* arriving) {
  Queue& queue = entries.worker().queue();
  Buffer<T> packed(queue, entries.sent());
  T* const out = packed.data();
  const Offset before = entries.received();
  const int lanes = std::max(a.lanes, 4);
  for_each(queue, std::ssize(picks) * lanes, [=] RONDO_HD(Offset thread) {
    const Offset k = thread / lanes;
    const Offset from = a.offsets[picks[k]];
    for (Offset at = thread % lanes; at < starts[k + 1] - starts[k]; at += lanes) {
      out[starts[k] - before + at] = item(from + at);
    }
  });
  entries.run(Cargo::of(out, arriving));
}

struct GlobalColumn {
  CsrView a;
  RONDO_HD GlobalIndex operator()(Offset k) const { return a.global(a.columns[k]); }
};

template <class To, class From>
struct ScaledValue {
  const From* values;
  double scale;
  RONDO_HD To operator()(Offset k) const { return static_cast<To>(scale * values[k]); }
};

}  // namespace

GhostRows::GhostRows(const Pattern& a, const Exchange& by, GhostsView known)
    : by_(by),
      offsets_(trade_lengths(a, by)),
      entries_(count_entries(by.scatter(), offsets_.data())) {
  Buffer<GlobalIndex> global(a.queue(), entries_.received());
  trade_entries(entries_, a.csr(), by.picks(), offsets_.data() + rows(), GlobalColumn{a.csr()},
                global.data());
  ghosts_ = localize<GlobalIndex>(a.worker(), global, {a.column_partition(), a.worker().id()},
                                  columns_, known);
}

template <class To, class From>
void GhostRows::fetch_values(const BasicCsrView<From>& a, View<To> values, double scale) const {
  trade_entries(entries_, a, by_.picks(), offsets_.data() + rows(),
                ScaledValue<To, From>{a.values, scale}, values.data());
}

template void GhostRows::fetch_values(const CsrView&, View<double>, double) const;
template void GhostRows::fetch_values(const CsrView&, View<float>, double) const;
template void GhostRows::fetch_values(const BasicCsrView<float>&, View<float>, double) const;

}  // namespace rondo::detail

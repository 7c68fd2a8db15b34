#include "sparse/ghosts.hpp"

#include <string>

#include "rondo/runtime/error.hpp"
#include "sparse/find.hpp"

namespace rondo::detail {
namespace {

void check_column_count(GlobalIndex columns) {
  if (columns <= kMostLocalRows) return;
  throw Error(ErrorKind::invalid_input, "a device's rows refer to " + std::to_string(columns) +
                                            " columns, too many for one; use more devices");
}

/// Indices that ascend, perhaps with repeats, and are too many for a `GhostsView`.
struct SortedIndices {
  const GlobalIndex* list;
  Offset count;

  [[nodiscard]] RONDO_HD static Offset place(Offset k) { return k; }
  [[nodiscard]] RONDO_HD GlobalIndex in_order(Offset k) const { return list[k]; }
  [[nodiscard]] RONDO_HD Offset count_below(GlobalIndex index) const {
    return lower_bound(list, 0, count, index);
  }
};

template <class More>
Ghosts merge_lists(Queue& queue, Index own, GhostsView known, More more,
                   const std::uint8_t* wanted) {
  Buffer<Offset> new_before(queue, more.count + 1);
  Offset* const before = new_before.data();
  for_each(queue, more.count, [=] RONDO_HD(Offset k) {
    const GlobalIndex index = more.in_order(k);
    const Index at = known.count_below(index);
    before[k] = (wanted == nullptr || wanted[more.place(k)] != 0) &&
                (k == 0 || more.in_order(k - 1) != index) &&
                (at == known.count || known.in_order(at) != index);
  });
  const std::size_t count =
      known.count + (more.count > 0 ? counts_to_offsets(queue, new_before) : 0);
  check_column_count(own + static_cast<GlobalIndex>(count));

  Ghosts ghosts{{queue, count}, {queue, known.count > 0 ? count : 0}};
  GlobalIndex* const list = ghosts.list.data();
  Index* const places = ghosts.places.data();
  for_each(queue, known.count + more.count, [=] RONDO_HD(Offset thread) {
    if (const Offset k = thread - known.count; k < 0) {
      const GlobalIndex index = list[known.place(thread)] = known.in_order(thread);
      places[thread + (more.count > 0 ? before[more.count_below(index)] : 0)] = known.place(thread);
    } else if (before[k + 1] > before[k]) {
      const auto place = static_cast<Index>(known.count + before[k]);
      list[place] = more.in_order(k);
      if (places != nullptr) places[before[k] + known.count_below(list[place])] = place;
    }
  });
  return ghosts;
}

}  // namespace

Ghosts merge_ghosts(Queue& queue, Index own, GhostsView known, GhostsView more,
                    const std::uint8_t* wanted) {
  return merge_lists(queue, own, known, more, wanted);
}

template <class Column>
Ghosts number_foreign(Queue& queue, View<const Column> global, ColumnRange range, Index* local,
                      Offset foreign, GhostsView known) {
  if (foreign == 0 && known.count == 0) return {};
  const Buffer<GlobalIndex> sorted =
      find_sorted(queue, std::ssize(global), foreign, range.all, [=] RONDO_HD(Offset k) {
        return local[k] == ColumnRange::kForeign ? GlobalIndex{global[k]} - range.base : -1;
      });
  Ghosts ghosts =
      merge_lists(queue, range.own, known, SortedIndices{sorted.data(), foreign}, nullptr);
  const GhostsView all = ghosts.view();
  for_each(queue, std::ssize(global), [=] RONDO_HD(Offset k) {
    if (local[k] != ColumnRange::kForeign) return;
    local[k] = range.own + all.place(all.count_below(global[k] - range.base));
  });
  return ghosts;
}

template <class Column>
Ghosts localize(Worker& worker, View<const Column> global, ColumnRange range, Buffer<Index>& local,
                GhostsView known) {
  Queue& queue = worker.queue();
  local = {queue, global.size()};
  Index* const out = local.data();
  const auto is_foreign = [=] RONDO_HD(Offset k) {
    return (out[k] = range(global[k])) == ColumnRange::kForeign;
  };
  if (worker.team_size() == 1) {
    for_each(queue, std::ssize(global), is_foreign);
    return {};
  }
  return number_foreign(queue, global, range, out, count_if(queue, std::ssize(global), is_foreign),
                        known);
}

void keep_used_ghosts(Queue& queue, Index own, GhostsView ghosts, Csr& csr) {
  if (ghosts.count == 0) return;
  Buffer<std::uint8_t> flags(queue, ghosts.count);
  std::uint8_t* const used = flags.data();
  Index* const columns = csr.columns.data();
  queue.zero(flags);
  for_each(queue, std::ssize(csr.columns), [=] RONDO_HD(Offset k) {
    if (columns[k] >= own) used[columns[k] - own] = 1;
  });
  csr.ghosts = merge_ghosts(queue, own, {}, ghosts, used).list;
  const GhostsView kept = ascending(csr.ghosts);
  for_each(queue, std::ssize(csr.columns), [=] RONDO_HD(Offset k) {
    if (columns[k] >= own) columns[k] = own + kept.count_below(ghosts.list[columns[k] - own]);
  });
}

template Ghosts number_foreign(Queue&, View<const std::int32_t>, ColumnRange, Index*, Offset,
                               GhostsView);
template Ghosts number_foreign(Queue&, View<const std::int64_t>, ColumnRange, Index*, Offset,
                               GhostsView);
template Ghosts localize(Worker&, View<const std::int64_t>, ColumnRange, Buffer<Index>&,
                         GhostsView);

}  // namespace rondo::detail

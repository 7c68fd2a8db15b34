#include "sparse/move_rows.hpp"

#include <numeric>

#include "comm/host_comm.hpp"

namespace rondo::detail {
namespace {

/// Sends row i's items, from `starts[i]` to `starts[i + 1]`, to its owner in `to`.
template <class T>
std::vector<T> hand_over(const Pattern& a, const Partition& to, const std::vector<Offset>& starts,
                         const std::vector<T>& items) {
  Parcels<T> parcels;
  for (Index i = 0; i < a.rows(); ++i) {
    std::vector<T>& parcel = parcels[to.owner(a.first_row() + i)];
    parcel.insert(parcel.end(), items.begin() + starts[i], items.begin() + starts[i + 1]);
  }
  std::vector<T> arrived;
  for (const auto& [from, parcel] : host_comm(a.worker()).exchange(std::move(parcels))) {
    arrived.insert(arrived.end(), parcel.begin(), parcel.end());
  }
  return arrived;
}

std::vector<Offset> offsets_of(const Pattern& a) {
  return a.queue().read(View(a.view().offsets, a.rows() + 1));
}

}  // namespace

Pattern move_rows(const Pattern& a, const Partition& to) {
  Queue& queue = a.queue();
  const std::vector<Offset> offsets = offsets_of(a);
  const ColumnNames names{a.names().first, a.names().own, a.ghosts().data()};
  std::vector<GlobalIndex> columns;
  for (const Index column : queue.read(View(a.view().columns, a.nonzeros()))) {
    columns.push_back(names(column));
  }
  std::vector<Offset> lengths(a.rows());
  for (Index i = 0; i < a.rows(); ++i) lengths[i] = offsets[i + 1] - offsets[i];
  std::vector<Offset> one_each(a.rows() + 1);
  std::iota(one_each.begin(), one_each.end(), 0);

  std::vector<Offset> moved = hand_over(a, to, one_each, lengths);
  moved.push_back(0);
  std::exclusive_scan(moved.begin(), moved.end(), moved.begin(), Offset{0});
  Csr csr{.offsets = {queue, moved}};
  const Buffer<GlobalIndex> global(queue, hand_over(a, to, offsets, columns));
  localize(queue, global.view(), names.first, names.own, csr);
  return {a.worker(), to, a.column_partition(), std::move(csr)};
}

template <class Value>
Buffer<Value> move_values(Operand<Value> a, const Partition& to) {
  Queue& queue = a.pattern.queue();
  return {queue, hand_over(a.pattern, to, offsets_of(a.pattern),
                           queue.read(View(a.values, a.pattern.nonzeros())))};
}

template Buffer<float> move_values(Operand<float>, const Partition&);
template Buffer<double> move_values(Operand<double>, const Partition&);

}  // namespace rondo::detail

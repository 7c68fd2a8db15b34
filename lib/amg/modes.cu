#include "amg/modes.hpp"

#include "comm/host_comm.hpp"
#include "op/row_fields.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/atomic.hpp"
#include "runtime/scan.hpp"

namespace rondo::detail {
namespace {

/// Each row's place in its node, which stands for its field where nodes differ in size.
struct Places {
  Buffer<std::int32_t> of_row;
  int count = 0;
};

Places places_in(const Pattern& a, const Numbering& nodes) {
  Queue& queue = a.queue();
  Buffer<std::int32_t> places(queue, a.rows());
  std::int32_t* const place = places.data();
  const GlobalIndex first = a.first_row();
  const Pattern members = members_of(a, nodes);
  const CsrView rows = members.csr();
  Buffer<GlobalIndex> starts(queue, rows.rows);
  Buffer<std::int64_t> longest(queue, 1);
  queue.zero(longest);
  GlobalIndex* const start = starts.data();
  std::int64_t* const most = longest.data();
  for_each(queue, rows.rows, [=] RONDO_HD(Index node) {
    start[node] = rows.global(rows.columns[rows.offsets[node]]);
    atomic_max(most, rows.length(node));
  });
  const Pattern node_of =
      pattern_of_map(a.worker(), a.row_partition(), nodes.partition, nodes.of_row.data());
  const Ghosted<GlobalIndex> fetched = node_of.halo().fetch(start);
  const GhostedView<GlobalIndex> start_of = fetched.view();
  const Index* const node = node_of.csr().columns;
  for_each(queue, a.rows(), [=] RONDO_HD(Index i) {
    place[i] = static_cast<std::int32_t>((first + i - start_of[node[i]]) % kLargestBlock);
  });
  const std::int64_t count =
      host_comm(a.worker()).all_reduce(read_count(queue, most), Operation::max);
  return {std::move(places), static_cast<int>(std::min<std::int64_t>(count, kLargestBlock))};
}

/// The first row's. Far from the origin, rotations about it would be lost among the translations.
Position origin_of(const Pattern& a, const Buffer<Position>& positions) {
  Position origin{};
  if (a.rows() > 0 && a.first_row() == 0) origin = read_one(a.queue(), positions.data());
  host_comm(a.worker()).all_reduce(std::span<double>(origin.at), Operation::plus);
  return origin;
}

/// A node's unknowns are its displacements, and for a shell or a beam then its three rotations.
Modes rigid_body_modes(const Pattern& a, const Unknowns& unknowns, RowFields component) {
  const int dimensions = unknowns.dimensions;
  const int m = dimensions == 2 ? 3 : 6;
  const Buffer<Position> positions = positions_of(a, unknowns);
  const Position* const position = positions.data();
  const Position origin = origin_of(a, positions);
  Modes modes{m, false, Buffer<double>(a.queue(), Offset{a.rows()} * m)};
  double* const b = modes.values.data();
  for_each(a.queue(), std::ssize(modes.values), [=] RONDO_HD(Offset at) {
    const auto row = static_cast<Index>(at / m);
    const auto v = static_cast<int>(at % m);
    const int c = component(row);
    const int axis = dimensions == 2 ? 2 : v - dimensions;
    b[at] = c == v ? 1 : 0;
    if (v < dimensions || c >= dimensions || c == axis) return;
    const int arm = 3 - axis - c;
    b[at] = (arm == (axis + 1) % 3 ? 1 : -1) * (position[row][arm] - origin[arm]);
  });
  return modes;
}

}  // namespace

Modes finest_modes(const Pattern& a, const Unknowns& unknowns, const Numbering* nodes,
                   bool symmetric) {
  const bool given = unknowns.mode_count > 0;
  RowFields component(unknowns, a.first_row());
  Places places;
  if (!given && nodes != nullptr && unknowns.field_count == 0 && unknowns.block_size == 1) {
    places = places_in(a, *nodes);
    component.count = places.count;
    component.given = places.of_row.data();
  }
  const int m = given ? unknowns.mode_count : component.count;
  if (!given && m == 1) return {};
  const bool can_move = m == unknowns.dimensions || (m == 6 && unknowns.dimensions == 3);
  if (!given && symmetric && can_move && has_points_of_rows(unknowns) && !unknowns.pressure_field)
    return rigid_body_modes(a, unknowns, component);

  const Offset rows = a.rows();
  const double* const vectors = unknowns.modes;
  Modes modes{m, false, Buffer<double>(a.queue(), rows * m)};
  double* const b = modes.values.data();
  for_each(a.queue(), rows * m, [=] RONDO_HD(Offset at) {
    const auto row = static_cast<Index>(at / m);
    const Offset v = at % m;
    b[at] = given ? vectors[v * rows + row] : component(row) == v ? 1 : 0;
  });
  return modes;
}

}  // namespace rondo::detail

#include "solver/point_map.hpp"

#include <string>

#include "comm/host_comm.hpp"
#include "rondo/runtime/error.hpp"
#include "sparse/find.hpp"

namespace rondo::detail {
namespace {

/// A shell's node has 6 unknowns. Far fewer points than that would explain are a mistake.
constexpr int kLargestGuessedNode = 8;

PointMap map_evenly(Queue& queue, GlobalIndex first, GlobalIndex count, int rows_a_point) {
  PointMap map{Buffer<GlobalIndex>(queue, count), rows_a_point};
  GlobalIndex* const point = map.of_rows.data();
  for_each(queue, count, [=] RONDO_HD(Index i) { point[i] = (first + i) / rows_a_point; });
  return map;
}

/// Collective. A node starts wherever the field does not increase. Adds all of them to `nodes`.
PointMap map_by_fields(Worker& worker, GlobalIndex count, const std::int32_t* fields,
                       GlobalIndex& nodes) {
  Queue& queue = worker.queue();
  HostComm& host = host_comm(worker);
  const std::vector<std::int32_t> lasts =
      host.all_gather(count > 0 ? read_one(queue, fields + count - 1) : -1);
  std::int32_t field_before = INT32_MAX;
  for (int other = 0; other < worker.id(); ++other) {
    if (lasts[other] >= 0) field_before = lasts[other];
  }
  Buffer<Offset> starts(queue, count + 1);
  Offset* const started = starts.data();
  for_each(queue, count, [=] RONDO_HD(Index i) {
    started[i] = fields[i] <= (i > 0 ? fields[i - 1] : field_before);
  });
  const GlobalIndex before = host.scan(counts_to_offsets(queue, starts), nodes);
  PointMap map{Buffer<GlobalIndex>(queue, count)};
  GlobalIndex* const point = map.of_rows.data();
  for_each(queue, count, [=] RONDO_HD(Index i) { point[i] = before + started[i + 1] - 1; });
  return map;
}

/// Collective.
bool is_even(Worker& worker, View<const GlobalIndex> point, GlobalIndex first, GlobalIndex size) {
  const auto differs = [=] RONDO_HD(Index i) { return point[i] != (first + i) / size; };
  return host_comm(worker).all(!find_first(worker.queue(), std::ssize(point), differs));
}

}  // namespace

PointMap map_points(Worker& worker, const Partition& rows, GlobalIndex points, int block_size,
                    std::optional<const std::int32_t*> fields) {
  const GlobalIndex first = rows.first(worker.id());
  const GlobalIndex count = rows.count(worker.id());
  const GlobalIndex size = points > 0 && rows.rows() % points == 0 ? rows.rows() / points : 0;
  const bool may_guess = block_size == 1 && !fields && size > 1 && size <= kLargestGuessedNode;
  if (size == 1 || size == block_size || may_guess)
    return map_evenly(worker.queue(), first, count, static_cast<int>(size));

  GlobalIndex nodes = rows.rows() / block_size;
  if (fields && block_size == 1) {
    nodes = 0;
    PointMap map = map_by_fields(worker, count, *fields, nodes);
    if (nodes == points) {
      if (size > 0 && is_even(worker, map.of_rows, first, size))
        map.rows_a_point = static_cast<int>(size);
      return map;
    }
  }
  const std::string source = block_size > 1 ? "block-size " + std::to_string(block_size)
                                            : "the fields, which increase within a node";
  throw Error(ErrorKind::invalid_input,
              "the coordinates have " + std::to_string(points) +
                  " points; give one for each of the matrix's " + std::to_string(rows.rows()) +
                  " rows, or " +
                  (block_size > 1 || fields
                       ? "for each of the " + std::to_string(nodes) + " nodes of " + source
                       : "one a node together with block-size or fields; or, for the nodes of "
                         "edge elements, the gradient too"));
}

}  // namespace rondo::detail

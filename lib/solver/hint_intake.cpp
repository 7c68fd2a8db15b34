#include "solver/hint_intake.hpp"

#include <algorithm>

#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

Buffer<double> fetch_modes(Intake& intake, const NearNullSpace& given, const BlockPart& part) {
  Queue& queue = intake.queue();
  Buffer<double> modes(queue, given.count * part.count);
  for (int k = 0; k < given.count; ++k) {
    const char* const name = "the near null space";
    Buffer<double> room;
    const auto one = intake.fetch(given.vectors[part.block], k * part.block_rows + part.first,
                                  part.count, room, name);
    refuse_non_finite(queue, one, part.first_global_row, name);
    queue.copy(modes.view().subview(k * part.count, part.count), one);
  }
  return modes;
}

/// A block's points are cut as its rows are, which is where their rows or edges usually lie.
View<const double> fetch_points(Intake& intake, const Points& points, int dimensions,
                                const BlockPart& part, Buffer<double>& room) {
  check_point_count(points);
  const auto cut = [&](std::int64_t row) {
    const long double share = 1.0L * row * points.count;
    return row == 0 ? 0 : static_cast<std::int64_t>(share / part.block_rows);
  };
  const std::int64_t first = cut(part.first);
  const std::int64_t last = part.is_last ? points.count : cut(part.first + part.count);
  return intake.fetch(points.coordinates, first * dimensions, (last - first) * dimensions, room,
                      "the array of coordinates");
}

std::optional<RawRows> fetch_matrix(Intake& intake, const std::vector<Rows>& blocks,
                                    const BlockPart& part, RowsRoom& room, const char* name) {
  if (blocks.empty()) return {};
  return for_hint(name, [&] {
    const Rows& block = blocks[part.block];
    check_hint_rows(block, part.block_rows);
    check_block(block, [&](std::int64_t row) { return intake.offset(block, row); });
    return intake.fetch(block, part.first, part.count, room);
  });
}

}  // namespace

void check_hint_rows(const Rows& hint, std::int64_t block_rows) {
  if (hint.count != block_rows)
    reject("a block has {} rows of it, but {} of the matrix", hint.count, block_rows);
}

void check_dimensions(int dimensions) {
  if (dimensions < 1 || dimensions > kMostDimensions)
    reject("coordinates have 1 to {} dimensions, not {}", kMostDimensions, dimensions);
}

void check_point_count(const Points& points) {
  if (points.count < 0 || points.count > std::int64_t{1} << 48)
    reject("a block of the coordinates cannot have {} points", points.count);
}

RawHints fetch_hints(Intake& intake, const SolverOptions& options, const BlockPart& part) {
  const Hints& given = options.hints;
  RawHints raw;
  raw.modes = fetch_modes(intake, options.near_null_space, part);
  if (!given.fields.empty()) {
    const Fields& fields = given.fields[part.block];
    raw.fields = intake.fetch_indices(fields.values, fields.wide, part.first, part.count,
                                      raw.room.fields, "the array of fields");
  }
  if (!given.points.empty()) {
    raw.points =
        fetch_points(intake, given.points[part.block], given.dimensions, part, raw.room.points);
  }
  raw.gradient = fetch_matrix(intake, given.gradient, part, raw.room.gradient, "the gradient");
  raw.schur = fetch_matrix(intake, given.schur, part, raw.room.schur, "the Schur complement");
  if (!given.schur_diagonal.empty()) {
    raw.schur_diagonal = intake.fetch(given.schur_diagonal[part.block], part.first, part.count,
                                      raw.room.schur_diagonal, "the Schur complement's diagonal");
  }
  return raw;
}

}  // namespace rondo::detail

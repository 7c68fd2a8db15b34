#include "solver/group_arrays.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"
#include "solver/hint_intake.hpp"

namespace rondo::detail {

Queue& GroupArrays::queue() { return queue_ ? *queue_ : queue_.emplace(groups_.device()); }

bool GroupArrays::is_on_gpu(const void* array) const {
  return groups_.device().is_gpu() && gpu_holding(array);
}

template <class T>
void GroupArrays::copy(T* to, const T* from, std::int64_t count, const char* name) {
  if (count == 0) return;
  if (to == nullptr || from == nullptr) reject("{} is a null pointer", name);
  if (!is_on_gpu(to) && !is_on_gpu(from)) return void(std::copy_n(from, count, to));
  queue().copy(View(to, count), View(from, count));
  queue().synchronize();
}

template void GroupArrays::copy(double*, const double*, std::int64_t, const char*);

template <class T>
const T* GroupArrays::on_host(const T* array, std::int64_t count, std::vector<T>& room,
                              const char* name) {
  if (array != nullptr && !is_on_gpu(array)) return array;
  room.resize(count);
  copy(room.data(), array, count, name);
  return room.data();
}

template <class T>
T* GroupArrays::allocate(HostComm& ranks, std::int64_t count) {
  return joined_.emplace_back(ranks, groups_.leader(), sizeof(T) * count).template as<T>();
}

void GroupArrays::touch() const {
  for (const SharedMemory& memory : joined_) memory.touch();
}

GroupLayout GroupArrays::layout_of(HostComm& ranks, const Rows& block, const char* name) {
  const auto offset = [&](std::int64_t row) -> Offset {
    if (block.count == 0) return 0;
    return visit_indices(block.offsets, block.wide_offsets, [&]<class T>(const T* offsets) {
      T value = 0;
      copy(&value, offsets == nullptr ? nullptr : offsets + row, 1, "offsets");
      return Offset{value} - block.base;
    });
  };
  for_hint(name, [&] { check_block(block, offset); });
  return {groups_.leaders(), ranks.all_gather(BlockSize{block.count, offset(block.count)}),
          ranks.id()};
}

Rows GroupArrays::join(HostComm& ranks, const Rows& block, const GroupLayout& layout,
                       const GroupLayout& columns, const char* name,
                       std::optional<const double*> all_values) {
  const bool wide = ranks.any(block.wide_columns) || columns.all_rows() >= INT32_MAX - 1;
  const int width = wide ? 8 : 4;
  const int base = ranks.all_reduce(block.base, Operation::max);
  const std::int64_t rows = layout.group.rows;
  const std::int64_t entries = layout.group.entries;
  const std::int64_t before = layout.before.entries;
  const std::int64_t words = rows + 1 + (all_values ? 0 : entries);

  // Offsets, values, and last the columns, which may be narrow.
  char* const memory = allocate<char>(ranks, 8 * words + width * entries);
  auto* const offsets = joined_.back().as<std::int64_t>();
  double* const values = joined_.back().as<double>() + rows + 1;
  char* const all_columns = memory + 8 * words;
  if (!all_values) joined_.back().touch(values + before, sizeof *values * layout.own.entries);
  joined_.back().touch(all_columns + width * before, width * layout.own.entries);
  if (groups_.leaders_team()) offsets[0] = base;
  for_hint(name, [&] {
    if (!all_values) copy(values + before, block.values, layout.own.entries, "values");
    put_offsets(block, layout, offsets, base);
    put_columns(block, layout.own.entries, columns, all_columns + width * before, wide, base);
  });
  return visit_indices(all_columns, wide, [&](const auto* typed) {
    return Rows(rows, offsets, typed, all_values.value_or(values), base);
  });
}

void GroupArrays::put_offsets(const Rows& block, const GroupLayout& layout, std::int64_t* offsets,
                              int base) {
  if (block.count == 0) return;
  visit_indices(block.offsets, block.wide_offsets, [&]<class T>(const T* given) {
    std::vector<T> room;
    const T* const own = on_host(given, block.count + 1, room, "offsets");
    const Offset shift = layout.before.entries + base - block.base;
    std::transform(own + 1, own + block.count + 1, offsets + layout.before.rows + 1,
                   [&](Offset one) { return std::min(one, INT64_MAX / 2) + shift; });
  });
}

void GroupArrays::put_columns(const Rows& block, std::int64_t count, const GroupLayout& numbering,
                              void* to, bool wide, int base) {
  visit_indices(block.columns, block.wide_columns, [&]<class T>(const T* given) {
    std::vector<T> room;
    const T* const own = on_host(given, count, room, "columns");
    visit_indices(to, wide, [&]<class Ours>(const Ours* typed) {
      Ours* const ours = const_cast<Ours*>(typed);
      numbering.renumber(own, count, block.base, [&](Offset k, GlobalIndex column) {
        ours[k] = static_cast<Ours>(
            std::min<GlobalIndex>(column + base, std::numeric_limits<Ours>::max()));
      });
    });
  });
}

void GroupArrays::join_vectors(HostComm& ranks, const GroupLayout& rows, int count,
                               std::vector<const double*>& vectors, const char* name) {
  if (count == 0) return;
  double* const all = allocate<double>(ranks, count * rows.group.rows);
  const double* const own = std::exchange(vectors.front(), all);
  for (int k = 0; k < count; ++k) {
    copy(all + k * rows.group.rows + rows.before.rows,
         own == nullptr ? nullptr : own + k * rows.own.rows, rows.own.rows, name);
  }
}

Fields GroupArrays::join_fields(HostComm& ranks, const GroupLayout& rows, Fields own) {
  auto* const all = allocate<std::int64_t>(ranks, rows.group.rows);
  visit_indices(own.values, own.wide, [&]<class T>(const T* given) {
    std::vector<T> room;
    std::copy_n(on_host(given, rows.own.rows, room, "the array of fields"), rows.own.rows,
                all + rows.before.rows);
  });
  return all;
}

GroupLayout GroupArrays::join_points(HostComm& ranks, Points& points, int dimensions) {
  check_point_count(points);
  GroupLayout layout(groups_.leaders(), ranks.all_gather(BlockSize{points.count}), ranks.id());
  double* const all = allocate<double>(ranks, layout.group.rows * dimensions);
  const std::span own(all + layout.before.rows * dimensions, points.count * dimensions);
  copy(own.data(), points.coordinates, std::ssize(own), "the array of coordinates");
  // The leader would not know the user's number of the point.
  const auto bad = std::ranges::find_if(own, [](double x) { return !std::isfinite(x); });
  if (bad != own.end()) refuse_point(layout.users_first + (bad - own.begin()) / dimensions);
  points = {layout.group.rows, all};
  return layout;
}

void GroupArrays::join(HostComm& ranks, const GroupLayout& rows, SolverOptions& options) {
  join_vectors(ranks, rows, options.null_space.count, options.null_space.vectors, "the null space");
  join_vectors(ranks, rows, options.near_null_space.count, options.near_null_space.vectors,
               "the near null space");
  Hints& hints = options.hints;
  const auto join_matrix = [&](std::vector<Rows>& blocks, const GroupLayout& columns,
                               const char* name) {
    for (Rows& block : blocks) {
      for_hint(name, [&] { check_hint_rows(block, rows.own.rows); });
      block = join(ranks, block, layout_of(ranks, block, name), columns, name);
    }
  };
  for (Fields& fields : hints.fields) fields = join_fields(ranks, rows, fields);
  for (Points& points : hints.points)
    join_matrix(hints.gradient, join_points(ranks, points, hints.dimensions), "the gradient");
  join_matrix(hints.schur, rows, "the Schur complement");
  join_vectors(ranks, rows, static_cast<int>(hints.schur_diagonal.size()), hints.schur_diagonal,
               "the Schur complement's diagonal");
}

}  // namespace rondo::detail

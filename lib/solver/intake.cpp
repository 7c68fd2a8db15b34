#include "solver/intake.hpp"

#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {

void check_block(const Rows& block, const std::function<Offset(std::int64_t)>& offset) {
  if (block.count < 0) reject("a block cannot have {} rows", block.count);
  if (block.base != 0 && block.base != 1) reject("indices count from 0 or 1, not {}", block.base);
  if (offset(0) != 0) {
    reject("offsets start at {}; they must count from {}, the base, on every rank",
           offset(0) + block.base, block.base);
  }
  const std::int64_t entries = offset(block.count);
  if (entries < 0) reject("offsets must not fall");
  if (entries > std::int64_t{1} << 48) reject("no machine holds a block of {} entries", entries);
}

void Intake::follow_caller() {
  if (worker_.device().is_gpu()) follow(*stream_of(worker_.queue()), callers_);
}

bool Intake::is_at_hand(const void* array, const char* name) const {
  if (array == nullptr) reject("{} is a null pointer", name);
  if (!worker_.device().is_gpu()) return true;
  const std::optional<int> gpu = gpu_holding(array);
  if (gpu && *gpu != worker_.device().ordinal) {
    reject("{} is on GPU {}, but its rows are on GPU {}; give a block for each GPU, or host arrays",
           name, *gpu, worker_.device().ordinal);
  }
  return gpu.has_value();
}

Indices Intake::fetch_indices(const void* array, bool wide, std::size_t first, std::size_t count,
                              IndicesRoom& room, const char* name) {
  return visit_indices(array, wide, [&]<class T>(const T* typed) -> Indices {
    return fetch(typed, first, count, std::get<Buffer<T>>(room), name);
  });
}

RawRows Intake::fetch(const Rows& block, std::int64_t first, std::int64_t count, RowsRoom& room) {
  const Offset begin = offset(block, first);
  const Offset end = offset(block, first + count);
  if (begin < 0 || end < begin || end > offset(block, block.count)) reject("offsets must not fall");
  return {
      fetch_indices(block.offsets, block.wide_offsets, first, count == 0 ? 0 : count + 1,
                    room.offsets, "offsets"),
      fetch_indices(block.columns, block.wide_columns, begin, end - begin, room.columns, "columns"),
      fetch(block.values, begin, end - begin, room.values, "values"), block.base};
}

Offset Intake::offset(const Rows& block, std::int64_t row) {
  if (block.count == 0) return 0;
  return visit_indices(block.offsets, block.wide_offsets, [&](const auto* offsets) -> Offset {
    return Offset{peek(offsets, row, "offsets")} - block.base;
  });
}

}  // namespace rondo::detail

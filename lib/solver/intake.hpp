#pragma once

#include <functional>
#include <tuple>

#include "rondo/comm/team.hpp"
#include "rondo/runtime/buffer.hpp"
#include "rondo/runtime/host_feed.hpp"
#include "rondo/solver/rows.hpp"
#include "sparse/assembly.hpp"

namespace rondo::detail {

/// Calls `visitor` with the array as one of its own type.
template <class Visitor>
auto visit_indices(const void* array, bool wide, Visitor visitor) {
  return wide ? visitor(static_cast<const std::int64_t*>(array))
              : visitor(static_cast<const std::int32_t*>(array));
}

/// Checks what can be seen of a block without its columns. `offset` reads one, less the base.
void check_block(const Rows& block, const std::function<Offset(std::int64_t)>& offset);

using IndicesRoom = std::tuple<Buffer<std::int32_t>, Buffer<std::int64_t>>;

struct RowsRoom {
  IndicesRoom offsets, columns;
  Buffer<double> values;
};

/// Brings a caller's arrays to a worker's device, where they are not there already.
class Intake {
 public:
  /// `callers` is the stream whose work must be done before an array is read.
  Intake(Worker& worker, CUstream_st* callers) : worker_(worker), callers_(callers) {}

  /// Call it first in each of the solver's calls.
  void follow_caller();

  /// Whether kernels can use the array where it lies. An array on another GPU is an error.
  [[nodiscard]] bool is_at_hand(const void* array, const char* name) const;

  /// The elements from `first` on, where they lie or as a copy in `room`.
  template <class T>
  View<const T> fetch(const T* array, std::size_t first, std::size_t count, Buffer<T>& room,
                      const char* name) {
    if (count == 0) return {};
    if (is_at_hand(array, name)) return {array + first, count};
    if (room.size() != count) room = {worker_.queue(), count};
    if (!feed_) feed_.emplace(worker_.queue());
    feed_->upload(room.view(), array + first);
    return room.view();
  }

  Indices fetch_indices(const void* array, bool wide, std::size_t first, std::size_t count,
                        IndicesRoom& room, const char* name);
  /// The same for `count` rows of a block that has been through `check_block`.
  RawRows fetch(const Rows& block, std::int64_t first, std::int64_t count, RowsRoom& room);
  /// Of a row, less the base.
  Offset offset(const Rows& block, std::int64_t row);

  [[nodiscard]] Queue& queue() const { return worker_.queue(); }

  /// One element, wherever the array is.
  template <class T>
  T peek(const T* array, std::size_t index, const char* name) {
    return is_at_hand(array, name) ? worker_.queue().read(View(array + index, 1))[0] : array[index];
  }

 private:
  Worker& worker_;
  CUstream_st* callers_;
  std::optional<HostFeed> feed_;
};

}  // namespace rondo::detail

#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "rondo/runtime/queue.hpp"

namespace rondo::detail {

/// Turns counts into offsets in place. The last element's count is ignored: it gets the total,
/// which is also returned. It allocates and waits, so it is for set-up.
std::int64_t counts_to_offsets(Queue& queue, View<std::int64_t> values);
/// The same, with no wait.
void enqueue_counts_to_offsets(Queue& queue, View<std::int64_t> values);

/// Waits for the queue, and returns some of the counts that lie on its device, as `ask` does.
std::vector<std::int64_t> read_counts(Queue& queue, const std::int64_t* counts,
                                      std::span<const std::int64_t> positions);
inline std::int64_t read_count(Queue& queue, const std::int64_t* count) {
  return read_counts(queue, count, std::array<std::int64_t, 1>{})[0];
}

/// Waits for the queue, and returns a value that lies on its device.
template <class T>
std::remove_const_t<T> read_one(Queue& queue, T* value) {
  return queue.read(View(value, 1))[0];
}

}  // namespace rondo::detail

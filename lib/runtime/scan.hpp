#pragma once

#include <cstdint>

#include "rondo/runtime/queue.hpp"

namespace rondo::detail {

/// Turns counts into offsets in place. The last element's count is ignored: it gets the total,
/// which is also returned. It allocates and waits, so it is for set-up.
std::int64_t counts_to_offsets(Queue& queue, View<std::int64_t> values);
/// The same, with no wait.
void enqueue_counts_to_offsets(Queue& queue, View<std::int64_t> values);

/// Waits for the queue, and returns a value that lies on its device.
template <class T>
std::remove_const_t<T> read_one(Queue& queue, T* value) {
  return queue.read(View(value, 1))[0];
}

}  // namespace rondo::detail

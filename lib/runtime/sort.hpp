#pragma once

#include <cstdint>

#include "rondo/runtime/buffer.hpp"

namespace rondo::detail {

/// Sorts pairs by their keys, which are from 0 to below `bound`; equal keys keep their order. It
/// allocates, and may replace both buffers, so it is for set-up.
void sort_by_key(Queue& queue, Buffer<std::int32_t>& keys, Buffer<std::int32_t>& values,
                 std::int32_t bound);

/// The same for keys alone.
void sort_keys(Queue& queue, Buffer<std::int64_t>& keys, std::int64_t bound);

/// Pairs, within each segment, from `offsets[s]` to `offsets[s + 1]`. They cover all pairs.
void sort_segments(Queue& queue, View<const std::int64_t> offsets, Buffer<std::int64_t>& keys,
                   Buffer<std::int64_t>& values);

}  // namespace rondo::detail

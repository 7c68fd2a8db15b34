#pragma once

// Include this from kernel files only.

#include <cstdint>
#include <optional>

#include "rondo/runtime/launch.hpp"
#include "runtime/atomic.hpp"
#include "runtime/scan.hpp"
#include "runtime/sort.hpp"
#include "sparse/row_names.hpp"

namespace rondo::detail {

/// The least i below `count` for which `predicate(i)` holds on the device. It waits.
template <class Predicate>
std::optional<std::int64_t> find_first(Queue& queue, std::int64_t count, Predicate predicate) {
  Buffer<std::int64_t> first(queue, View<const std::int64_t>(&count, 1));
  std::int64_t* const least = first.data();
  for_each(queue, count, [=] RONDO_HD(std::int64_t i) {
    if (predicate(i)) atomic_min(least, i);
  });
  const std::int64_t found = read_count(queue, least);
  return found < count ? std::optional(found) : std::nullopt;
}

/// How many such i there are. It waits.
template <class Predicate>
std::int64_t count_if(Queue& queue, std::int64_t count, Predicate predicate) {
  if (count == 0) return 0;
  Buffer<std::int64_t> counter(queue, 1);
  queue.zero(counter);
  std::int64_t* const found = counter.data();
  for_each(queue, count, [=] RONDO_HD(std::int64_t i) {
    if (predicate(i)) atomic_add(found, 1);
  });
  return read_count(queue, found);
}

/// In ascending order, each `key(i)` that is not negative. There are `found` of them, all below
/// `bound`.
template <class Key>
Buffer<std::int64_t> find_sorted(Queue& queue, std::int64_t count, std::int64_t found,
                                 std::int64_t bound, Key key) {
  Buffer<std::int64_t> sorted(queue, found);
  if (sorted.empty()) return sorted;
  Buffer<std::int64_t> counter(queue, 1);
  queue.zero(counter);
  std::int64_t* const next = counter.data();
  std::int64_t* const keys = sorted.data();
  for_each(queue, count, [=] RONDO_HD(std::int64_t i) {
    if (const std::int64_t one = key(i); one >= 0) keys[atomic_add(next, 1)] = one;
  });
  sort_keys(queue, sorted, bound);
  return sorted;
}

}  // namespace rondo::detail

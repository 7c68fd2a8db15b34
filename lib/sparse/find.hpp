#pragma once

// Include this from kernel files only.

#include <cstdint>
#include <optional>
#include <vector>

#include "rondo/runtime/launch.hpp"
#include "runtime/atomic.hpp"
#include "runtime/scan.hpp"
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
  const std::int64_t found = read_one(queue, least);
  return found < count ? std::optional(found) : std::nullopt;
}

/// `item(i)` for every such i, in any order. It waits, and may call `predicate` twice.
template <class T, class Predicate, class Item>
std::vector<T> find_all(Queue& queue, std::int64_t count, Predicate predicate, Item item) {
  Buffer<std::int64_t> counts(queue, 2);
  queue.zero(counts);
  std::int64_t* const found = counts.data();
  for_each(queue, count, [=] RONDO_HD(std::int64_t i) {
    if (predicate(i)) atomic_add(found, 1);
  });
  Buffer<T> list(queue, read_one(queue, found));
  if (list.empty()) return {};
  T* const items = list.data();
  for_each(queue, count, [=] RONDO_HD(std::int64_t i) {
    if (predicate(i)) items[atomic_add(found + 1, 1)] = item(i);
  });
  return queue.read(list);
}

}  // namespace rondo::detail

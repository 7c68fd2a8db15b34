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

template <class Predicate>
struct NoteIf {
  Predicate predicate;
  std::int64_t* first;
  RONDO_HD void operator()(std::int64_t i) const {
    if (predicate(i)) atomic_min(first, i);
  }
};

/// The least i below `count` for which `predicate(i)` holds on the device. It waits.
template <class Predicate>
std::optional<std::int64_t> find_first(Queue& queue, std::int64_t count, Predicate predicate) {
  Buffer<std::int64_t> first(queue, View<const std::int64_t>(&count, 1));
  for_each(queue, count, NoteIf<Predicate>{predicate, first.data()});
  const std::int64_t found = read_one(queue, first.data());
  return found < count ? std::optional(found) : std::nullopt;
}

template <class T, class Predicate, class Item>
struct ListIf {
  Predicate predicate;
  Item item;
  std::int64_t* count;
  T* list;  ///< Null to count only.
  RONDO_HD void operator()(std::int64_t i) const {
    if (!predicate(i)) return;
    const std::int64_t place = atomic_add(count, 1);
    if (list != nullptr) list[place] = item(i);
  }
};

/// `item(i)` for every such i, in any order. It waits, and may call `predicate` twice.
template <class T, class Predicate, class Item>
std::vector<T> find_all(Queue& queue, std::int64_t count, Predicate predicate, Item item) {
  using List = ListIf<T, Predicate, Item>;
  Buffer<std::int64_t> counts(queue, 2);
  queue.zero(counts);
  for_each(queue, count, List{predicate, item, counts.data(), nullptr});
  Buffer<T> list(queue, read_one(queue, counts.data()));
  if (list.empty()) return {};
  for_each(queue, count, List{predicate, item, counts.data() + 1, list.data()});
  return queue.read(list);
}

}  // namespace rondo::detail

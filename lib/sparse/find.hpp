#pragma once

// Include this from kernel files only.

#include <cstdint>
#include <optional>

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

}  // namespace rondo::detail

#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "rondo/runtime/api.hpp"

namespace rondo::detail {

inline constexpr std::string_view kOwnWork = "its own work";
inline constexpr std::string_view kReading = "a file to be read";

/// Long work on the host calls this between its steps, so that it is not taken for a hang and can
/// be stopped. It reads the clock, and throws if a watcher does.
RONDO_API void pulse(std::string_view what = kOwnWork);

inline constexpr std::int64_t kItemsBetweenPulses = 4096;

/// Calls `body(i)` for every i below `count`, in order, with pulses between.
template <class Integer, class Body>
void for_each_pulsing(Integer count, Body&& body) {
  for (Integer i = 0; i < count;) {
    if (i > 0) pulse();
    const auto end = static_cast<Integer>(std::min<std::int64_t>(i + kItemsBetweenPulses, count));
    for (; i < end; ++i) body(i);
  }
}

}  // namespace rondo::detail

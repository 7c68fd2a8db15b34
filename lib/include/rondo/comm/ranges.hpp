#pragma once

// Inputs of `reduce`, beside views and buffers. Any type with `size()` and a RONDO_HD `operator[]`
// is one too.

#include <cstddef>
#include <utility>

#include "rondo/runtime/host_feed.hpp"
#include "rondo/runtime/launch.hpp"

namespace rondo {

template <class Function>
struct Generated {
  std::size_t count;
  Function function;

  [[nodiscard]] std::size_t size() const { return count; }
  RONDO_HD auto operator[](std::size_t i) const { return function(i); }
};

template <class Range, class Function>
struct Transformed {
  Range range;
  Function function;

  [[nodiscard]] std::size_t size() const { return range.size(); }
  RONDO_HD auto operator[](std::size_t i) const { return function(range[i]); }
};

/// `function(i)` for each i below `count`.
template <class Function>
Generated<Function> generated(std::size_t count, Function function) {
  return {count, function};
}

/// `function(range[i])` for each element.
template <class Range, class Function>
auto transformed(const Range& range, Function function) {
  auto view = detail::as_argument(range);
  return Transformed<decltype(view), Function>{view, function};
}

namespace detail {
struct Unchanged {
  template <class T>
  RONDO_HD T operator()(const T& value) const {
    return value;
  }
};
}  // namespace detail

template <class T, class Function>
struct FromHost {
  HostFeed* feed;
  View<const T> host;
  Function function;
};

/// `function(host[i])` for an array in ordinary host memory, which may be larger than the device.
/// A reduction of it waits, so it cannot be captured; all workers must then have such an input.
template <detail::Array Host, class Function = detail::Unchanged>
FromHost<detail::ElementOf<Host>, Function> from_host(HostFeed& feed, const Host& host,
                                                      Function function = {}) {
  return {&feed, {host.data(), host.size()}, function};
}

}  // namespace rondo

#pragma once

#include <fmt/core.h>

#include <utility>

#include "rondo/runtime/error.hpp"

namespace rondo {

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(kind, fmt::format(message, std::forward<Args>(args)...));
}

/// Throws for a mistake of the caller's.
template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  fail(ErrorKind::invalid_input, message, std::forward<Args>(args)...);
}

}  // namespace rondo

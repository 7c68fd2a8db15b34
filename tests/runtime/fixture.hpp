#pragma once

#include <vector>

#include "rondo/runtime/buffer.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"

namespace rondo::test {

using Ints = std::vector<int>;

/// A kernel for one thread, and a body for `for_each`.
struct Add {
  int* to;
  int amount;
  RONDO_HD void operator()(std::int64_t i = 0) const { to[i] += amount; }
};

}  // namespace rondo::test

/// Checks that the statements throw an `Error` whose message holds `words`.
#define CHECK_REFUSED(words, ...)                                            \
  do {                                                                       \
    const std::string message = rondo::test::error_of([&] { __VA_ARGS__; }); \
    INFO(message);                                                           \
    CHECK(rondo::test::contains(message, words));                            \
  } while (false)

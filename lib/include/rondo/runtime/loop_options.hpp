#pragma once

#include <cstdint>
#include <functional>
#include <limits>

namespace rondo {

/// The first three give the same trips and the same bits.
enum class LoopMode {
  while_node,  ///< One launch of a graph with a WHILE node.
  replay,      ///< A graph of one trip, launched one ahead of what the host knows.
  stream,      ///< Plain launches, with a wait after each trip.
  /// A solver's whole iteration as one kernel, with last bits of its own. A `Loop` takes it for
  /// `while_node`.
  resident,
};

struct LoopOptions {
  LoopMode mode = LoopMode::while_node;
  std::int64_t limit = std::numeric_limits<std::int64_t>::max();
  /// Called when the loop's graph is built, before its first launch. Workers meet here.
  std::function<void()> when_built;
};

}  // namespace rondo

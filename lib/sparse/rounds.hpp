#pragma once

// Graph algorithms that go on until every node is decided.

#include <functional>

#include "rondo/comm/team.hpp"

namespace rondo::detail {

/// Enqueues a round, which sets its flag, unless that is null, if more are needed. One too many
/// must change nothing.
using Round = std::function<void(std::int64_t* unfinished)>;

/// Repeats it on one queue. The host looks at the flag after the `fewest`, and then after every
/// `between_looks` more.
void run_local_rounds(Queue& queue, int fewest, int between_looks, const Round& round);

/// Collective. Repeats it until one leaves the flag 0 on every worker. A worker alone first looks
/// after the `fewest`; a team records the rounds once, and replays them.
void run_rounds(Worker& worker, int fewest, const Round& round);

}  // namespace rondo::detail

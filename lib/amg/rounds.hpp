#pragma once

#include <functional>

#include "rondo/comm/team.hpp"

namespace rondo::detail {

/// Collective. Calls `round(unfinished)` until one leaves that flag 0 on every worker; a null flag
/// need not be set. A round only enqueues, and one too many must change nothing. A worker alone
/// first looks after `fewest`.
void run_rounds(Worker& worker, int fewest, const std::function<void(std::int64_t*)>& round);

}  // namespace rondo::detail

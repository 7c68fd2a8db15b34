#pragma once

#include <functional>

#include "rondo/runtime/api.hpp"

namespace rondo {

/// Runs `work`, such as a solver's set-up, and asks `should_stop` on this thread every few
/// milliseconds of Rondo's own work on the host. Once that is true, the call in progress fails with
/// an `Error`, as after any failure of this rank.
RONDO_API void interruptibly(const std::function<bool()>& should_stop,
                             const std::function<void()>& work);

}  // namespace rondo

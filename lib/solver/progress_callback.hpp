#pragma once

#include <functional>

#include "rondo/solver/report.hpp"

namespace rondo::detail {

/// Runs `solve`, which reads `progress`, and calls the user's callback meanwhile if there is one.
void with_callback(Progress*& progress, const std::function<void()>& solve);

}  // namespace rondo::detail

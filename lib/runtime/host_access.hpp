#pragma once

#include <functional>
#include <optional>

#include "rondo/runtime/host_feed.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {

/// `seconds` times a way of copying; it is called only where there is a choice.
HostAccess choose_host_access(const GpuFacts& gpu, std::optional<HostAccess> forced,
                              const std::function<double(HostAccess)>& seconds);

/// The value of RONDO_HOST_ACCESS.
std::optional<HostAccess> host_access_from_environment();

}  // namespace rondo::detail

#include "runtime/host_access.hpp"

#include <cstdlib>
#include <string_view>

#include "runtime/fail.hpp"

namespace rondo {

const char* to_string(HostAccess access) {
  return access == HostAccess::in_place     ? "in-place"
         : access == HostAccess::registered ? "registered"
                                            : "staged";
}

namespace detail {

HostAccess choose_host_access(const GpuFacts& gpu, std::optional<HostAccess> forced,
                              const std::function<double(HostAccess)>& seconds) {
  using enum HostAccess;
  if ((forced == in_place && !gpu.reads_pageable_memory) ||
      (forced == registered && !gpu.registers_host_memory)) {
    fail(ErrorKind::unavailable, "host access '{}' cannot be had on {}; 'staged' always works",
         to_string(*forced), gpu.name);
  }
  if (forced) return *forced;
  if (gpu.is_coherent) return in_place;
  if (!gpu.registers_host_memory) return staged;
  return seconds(registered) < seconds(staged) ? registered : staged;
}

std::optional<HostAccess> host_access_from_environment() {
  const char* const set = std::getenv("RONDO_HOST_ACCESS");
  const std::string_view value = set != nullptr ? set : "";
  if (value.empty() || value == "auto") return std::nullopt;
  for (const HostAccess way : {HostAccess::in_place, HostAccess::registered, HostAccess::staged}) {
    if (value == to_string(way)) return way;
  }
  reject("RONDO_HOST_ACCESS is '{}'; use auto, in-place, registered or staged", value);
}

}  // namespace detail
}  // namespace rondo

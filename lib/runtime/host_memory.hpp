#pragma once

namespace rondo::detail {

struct HostMemory {
  /// The machine's, or less under a control group or `ulimit`.
  double limit;
  /// What this process could still take of that now, if caches made way.
  double available;
};

/// In bytes.
HostMemory host_memory();

}  // namespace rondo::detail

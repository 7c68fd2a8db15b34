#pragma once

// Destroying an executable graph or freeing pinned memory can wait for the whole GPU, and holds up
// other threads' launches meanwhile. Where workers share a GPU and their kernels wait for each
// other, that is a deadlock. So a team collects such things, and frees them after its run.

#include <memory>
#include <utility>
#include <vector>

namespace rondo::detail {

using Retired = std::vector<std::shared_ptr<void>>;

/// Where this thread's go; null to free them at once.
inline thread_local Retired* retired_here = nullptr;

inline void retire(std::shared_ptr<void> resource) {
  if (resource && retired_here != nullptr) retired_here->push_back(std::move(resource));
}

}  // namespace rondo::detail

#pragma once

// Destroying an executable graph or freeing pinned memory can wait for the whole GPU, and holds up
// other threads' launches meanwhile. Where a process has several workers whose kernels wait
// for each other, that is a deadlock. So a team collects such things, and frees them after its run.

#include <memory>
#include <utility>
#include <vector>

namespace rondo::detail {

using DeferredFrees = std::vector<std::shared_ptr<void>>;

/// Where this thread's go; null to free them at once.
inline thread_local DeferredFrees* deferred_frees = nullptr;

inline void defer_free(std::shared_ptr<void> resource) {
  if (resource && deferred_frees != nullptr) deferred_frees->push_back(std::move(resource));
}

}  // namespace rondo::detail

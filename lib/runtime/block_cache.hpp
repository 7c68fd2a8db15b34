#pragma once

#include <cstddef>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

namespace rondo::detail {

/// Small blocks that a stream has released, for its next allocations of the same size. A call to
/// CUDA's pool takes a lock that all of a process's workers share, and a set-up makes hundreds.
class BlockCache {
 public:
  /// Null if it has none.
  void* take(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto found = spare_.find(bytes);
    if (found == spare_.end()) return nullptr;
    spare_bytes_ -= bytes;
    return spare_.extract(found).mapped();
  }

  void note(void* block, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (bytes <= kLargest) sizes_[block] = bytes;
  }

  /// Returns the blocks to free: this one if it is large, and all if there are too many.
  std::vector<void*> put(void* block) {
    std::unique_lock lock(mutex_);
    const auto size = sizes_.find(block);
    if (size == sizes_.end()) return {block};
    spare_.emplace(size->second, block);
    if ((spare_bytes_ += size->second) <= kMostBytes && spare_.size() <= kMostBlocks) return {};
    lock.unlock();
    return drain();
  }

  std::vector<void*> drain() {
    const std::lock_guard lock(mutex_);
    std::vector<void*> blocks;
    for (const auto& [bytes, block] : std::exchange(spare_, {})) {
      sizes_.erase(block);
      blocks.push_back(block);
    }
    spare_bytes_ = 0;
    return blocks;
  }

 private:
  static constexpr std::size_t kLargest = std::size_t{1} << 20;
  static constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  static constexpr std::size_t kMostBlocks = 4096;

  std::mutex mutex_;
  std::unordered_map<void*, std::size_t> sizes_;
  std::unordered_multimap<std::size_t, void*> spare_;
  std::size_t spare_bytes_ = 0;
};

}  // namespace rondo::detail

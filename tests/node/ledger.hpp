#pragma once

// Which of the shim's devices each handle and each block of memory belongs to.

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "switches.hpp"

namespace rondo::node {

class Ledger {
 public:
  static Ledger& get() {
    static auto* const ledger = new Ledger;  // CUDA is called during exit too.
    return *ledger;
  }

  void tag(const void* handle, int device) {
    const std::lock_guard lock(mutex_);
    handles_[handle] = device;
  }

  /// A handle that the shim has not seen, such as the default stream, is of any device.
  int device_of(const void* handle, int otherwise) {
    const std::lock_guard lock(mutex_);
    const auto found = handles_.find(handle);
    return found != handles_.end() ? found->second : otherwise;
  }

  /// `pool` is null for memory from cudaMalloc, which alone peer access opens.
  void add_memory(const void* memory, std::size_t bytes, int device, const void* pool) {
    const std::lock_guard lock(mutex_);
    blocks_[address(memory)] = {bytes, device, pool};
  }

  void remove_memory(const void* memory) {
    const std::lock_guard lock(mutex_);
    blocks_.erase(address(memory));
  }

  std::optional<int> device_holding(std::uintptr_t at) {
    const std::lock_guard lock(mutex_);
    const Block* const block = find(at);
    return block != nullptr ? std::optional(block->device) : std::nullopt;
  }

  /// False if it was open already.
  bool open_to(int device, int owner) {
    const std::lock_guard lock(mutex_);
    return peers_.emplace(device, owner).second;
  }

  void open_pool_to(int device, const void* pool) {
    const std::lock_guard lock(mutex_);
    pools_.emplace(device, pool);
  }

  void check_access(int device, std::uintptr_t at, const char* use) {
    const std::lock_guard lock(mutex_);
    const Block* const block = find(at);
    if (block == nullptr || block->device == device) return;
    if (block->pool != nullptr ? pools_.contains({device, block->pool})
                               : peers_.contains({device, block->device})) {
      return;
    }
    violation(std::string(use) + " on device " + std::to_string(device) +
              " uses the memory of device " + std::to_string(block->device) +
              " without peer access");
  }

  static std::uintptr_t address(const void* memory) {
    return reinterpret_cast<std::uintptr_t>(memory);
  }

 private:
  struct Block {
    std::size_t bytes;
    int device;
    const void* pool;
  };

  [[nodiscard]] const Block* find(std::uintptr_t at) const {
    auto next = blocks_.upper_bound(at);
    if (next == blocks_.begin()) return nullptr;
    --next;
    return at - next->first < next->second.bytes ? &next->second : nullptr;
  }

  std::mutex mutex_;
  std::map<const void*, int> handles_;
  std::map<std::uintptr_t, Block> blocks_;
  std::set<std::pair<int, int>> peers_;
  std::set<std::pair<int, const void*>> pools_;
};

}  // namespace rondo::node

#pragma once

#include <cstddef>
#include <memory>

#include "comm/host_comm.hpp"

namespace rondo::detail {

/// Zeroed memory that some ranks of a node share. Each lets go of it in its own time, which an MPI
/// window would not allow, and it ends with the last of them, however that one ends.
class SharedMemory {
 public:
  SharedMemory() = default;
  /// Collective. The worker `owner` says how many bytes, and all that name it get them.
  SharedMemory(HostComm& ranks, int owner, std::size_t bytes);

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory_.get());
  }
  [[nodiscard]] bool empty() const { return !memory_; }

  /// Maps the pages of a part at once, in half the time that their faults would take.
  void touch(const void* part, std::size_t bytes) const;
  void touch() const { touch(memory_.get(), bytes_); }
  /// Lets the GPU copy it at full speed, where the system allows that.
  void page_lock(Device gpu);

 private:
  std::shared_ptr<void> memory_;
  std::size_t bytes_ = 0;
  bool is_lock_tried_ = false;
};

}  // namespace rondo::detail

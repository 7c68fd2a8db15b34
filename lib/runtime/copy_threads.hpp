#pragma once

#include <atomic>
#include <cstddef>
#include <thread>
#include <vector>

namespace rondo::detail {

/// A `memcpy` by several threads, as one copies at a fraction of the speed of a GPU's link. They
/// poll between copies, so keep the object for one transfer only.
class CopyThreads {
 public:
  void copy(std::byte* to, const std::byte* from, std::size_t bytes);

 private:
  bool copy_a_piece();

  std::byte* to_ = nullptr;
  const std::byte* from_ = nullptr;
  std::size_t bytes_ = 0;
  std::atomic<std::size_t> untaken_ = 0;
  std::atomic<std::size_t> unfinished_ = 0;
  std::vector<std::jthread> helpers_;
};

}  // namespace rondo::detail

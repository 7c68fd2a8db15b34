#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "rondo/runtime/queue.hpp"
#include "rondo/runtime/view.hpp"

namespace rondo {
namespace detail {

struct RONDO_API Release {
  std::shared_ptr<Stream> stream;
  std::size_t bytes = 0;
  void operator()(void* memory) const noexcept;
};
using DeviceMemory = std::unique_ptr<void, Release>;

RONDO_API DeviceMemory allocate(Queue& queue, std::size_t count, std::size_t element_bytes);
RONDO_API std::shared_ptr<void> allocate_pinned(Queue& queue, std::size_t count,
                                                std::size_t element_bytes);

}  // namespace detail

/// An uninitialised array on a queue's device, taken from a pool and given back in that queue's
/// order. It must outlive the launches of any graph that uses it.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "a Buffer's elements are copied as bytes");

 public:
  Buffer() = default;
  Buffer(Queue& queue, std::size_t size)
      : memory_(detail::allocate(queue, size, sizeof(T))), size_(size) {}
  /// Holds a copy of a host array, which may be freed on return.
  template <detail::Array Values>
  Buffer(Queue& queue, const Values& values) : Buffer(queue, values.size()) {
    queue.copy(*this, values);
  }
  Buffer(Buffer&& other) noexcept
      : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~Buffer() = default;

  [[nodiscard]] T* data() { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] View<T> view() { return {data(), size_}; }
  [[nodiscard]] View<const T> view() const { return {data(), size_}; }

 private:
  detail::DeviceMemory memory_;
  std::size_t size_ = 0;
};

/// A zeroed array in page-locked host memory, which the host and the device can both use. Copies of
/// the handle share the array, and so does a graph that copies to or from it.
template <class T>
class Pinned {
  static_assert(std::is_trivially_copyable_v<T>, "a Pinned's elements are copied as bytes");

 public:
  Pinned() = default;
  Pinned(Queue& queue, std::size_t size)
      : memory_(detail::allocate_pinned(queue, size, sizeof(T))), size_(size) {}

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] View<T> view() const { return {data(), size_}; }
  T& operator[](std::size_t i) const { return data()[i]; }
  [[nodiscard]] const std::shared_ptr<void>& storage() const { return memory_; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
};

}  // namespace rondo

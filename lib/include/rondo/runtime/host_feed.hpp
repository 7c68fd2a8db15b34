#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "rondo/runtime/queue.hpp"
#include "rondo/runtime/view.hpp"

namespace rondo {

/// How a device gets at ordinary, pageable host memory.
enum class HostAccess {
  in_place,    ///< It reads it coherently: the host backend, Grace Hopper.
  registered,  ///< Chunks are page-locked where they lie, and copied.
  staged,      ///< Chunks go through pinned buffers, filled by several threads.
};

RONDO_API const char* to_string(HostAccess access);

/// Brings host arrays of any size to a queue's device, with copies and kernels overlapped.
class RONDO_API HostFeed {
 public:
  /// The way is `forced`, else that of the variable RONDO_HOST_ACCESS, else the best there is.
  explicit HostFeed(Queue& queue, std::optional<HostAccess> forced = std::nullopt);
  ~HostFeed();
  HostFeed(HostFeed&&) noexcept;
  HostFeed& operator=(HostFeed&&) noexcept;

  /// The first call in a process may time both ways of copying, which takes some 50 ms.
  HostAccess access();

  /// Calls `use(chunk, first)` for consecutive chunks of `host`, as views that the device can read
  /// in what `use` enqueues. Returns when that work is done.
  template <class T, class Use>
  void for_each_chunk(View<const T> host, Use use) {
    feed(host.data(), nullptr, host.size(), sizeof(T),
         [&](const void* chunk, std::size_t first, std::size_t count) {
           use(View<const T>(static_cast<const T*>(chunk), count), first);
         });
  }

  /// Copies `host`, which has as many elements, into `device`. Returns when `host` may be freed.
  template <class T>
  void upload(View<T> device, const std::type_identity_t<T>* host) {
    feed(host, device.data(), device.size(), sizeof(T), nullptr);
  }

 private:
  using Use = std::function<void(const void* chunk, std::size_t first, std::size_t count)>;
  struct Parts;

  void feed(const void* host, void* device, std::size_t count, std::size_t element_bytes,
            const Use& use);

  std::unique_ptr<Parts> parts_;
};

}  // namespace rondo

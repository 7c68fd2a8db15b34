#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "rondo/runtime/device.hpp"
#include "rondo/runtime/view.hpp"

struct CUstream_st;

namespace rondo {

class Graph;
class Queue;

namespace detail {
class Stream;
const std::shared_ptr<Stream>& stream_of(const Queue& queue);
}  // namespace detail

/// Work for one device, done in order. Inside `capture`, the same calls record a graph instead.
/// A queue belongs to one thread at a time.
class RONDO_API Queue {
 public:
  explicit Queue(Device device);
  /// Works on the caller's CUDA stream, which must outlive the queue and its buffers.
  Queue(Device device, CUstream_st* stream);
  ~Queue();
  Queue(Queue&&) noexcept = default;
  Queue& operator=(Queue&&) = delete;

  [[nodiscard]] Device device() const;
  [[nodiscard]] bool recording() const;

  /// The CUDA stream for other libraries' calls; null on the host. In a recording it changes with
  /// loops and collectives, so ask for it before each use.
  CUstream_st* native();

  /// Copies between arrays of one size, on the device or the host. In a recording a host array must
  /// be a `Pinned`, which the graph keeps alive and reads or writes at each launch.
  template <detail::Array To, detail::Array From>
  void copy(To&& to, const From& from) {
    static_assert(std::is_same_v<detail::ElementOf<To>, detail::ElementOf<From>>,
                  "copy needs arrays of one element type");
    keep(to);
    keep(from);
    copy_bytes(to.data(), to.size(), from.data(), from.size(), sizeof(*to.data()));
  }

  /// Sets every byte of a device array to zero.
  template <detail::Array To>
  void zero(To&& to) {
    fill_bytes(to.data(), 0, to.size() * sizeof(*to.data()));
  }

  /// Waits for the queue's work, and returns the array's values.
  template <detail::Array From>
  std::vector<detail::ElementOf<From>> read(const From& from) {
    std::vector<detail::ElementOf<From>> values(from.size());
    read_bytes(values.data(), from.data(), from.size() * sizeof(*from.data()));
    return values;
  }

  void synchronize();

  /// A queue whose work follows this one's so far, and runs beside what comes next, at a lower
  /// priority. Its destructor joins it, if `join` has not.
  [[nodiscard]] Queue fork();
  /// What comes next on this queue follows the work of `branch`, which is then used up.
  void join(Queue& branch);

  /// Records `child` as one node of the graph under construction.
  void embed(const Graph& child);

 private:
  friend const std::shared_ptr<detail::Stream>& detail::stream_of(const Queue& queue);
  Queue(std::shared_ptr<detail::Stream> stream, std::shared_ptr<detail::Stream> parent);

  template <class A>
  void keep(const A& array) {
    if constexpr (requires { array.storage(); }) keep_alive(array.storage());
  }
  void keep_alive(std::shared_ptr<void> storage);
  void copy_bytes(void* to, std::size_t to_count, const void* from, std::size_t from_count,
                  std::size_t element_bytes);
  void fill_bytes(void* to, int byte, std::size_t bytes);
  void read_bytes(void* to, const void* from, std::size_t bytes);

  std::shared_ptr<detail::Stream> stream_;
  std::shared_ptr<detail::Stream> parent_;
};

namespace detail {

/// Two flags on the device. While either is 0, the runtime's kernels do nothing.
struct Gate {
  const int* latch = nullptr;      ///< Of the replayed loop that is being recorded.
  const int* condition = nullptr;  ///< See `only_if`.

  [[nodiscard]] RONDO_HD bool open() const {
    const int unlatched = latch == nullptr ? 1 : *latch;
    const int met = condition == nullptr ? 1 : *condition;
    return unlatched != 0 && met != 0;
  }
};

RONDO_API Gate gate_of(const Queue& queue);

/// The kernels that `work` enqueues do nothing while `*flag` is 0. Unlike an IF node this is free,
/// and `work` may communicate; but collectives and copies still run, so they must write to scratch.
void only_if(Queue& queue, const int* flag, const std::function<void()>& work);

/// Runs `task` on a host queue, now or at each launch of the graph under construction.
RONDO_API void submit_host(Queue& queue, std::function<void()> task);

}  // namespace detail
}  // namespace rondo

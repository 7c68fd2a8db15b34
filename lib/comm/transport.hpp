#pragma once

#include <functional>
#include <memory>
#include <string>

#include "comm/host_comm.hpp"
#include "comm/scatter.hpp"
#include "rondo/comm/element.hpp"
#include "rondo/runtime/queue.hpp"

namespace rondo::detail {

namespace peer {
struct Links;
}

using Meanwhile = std::function<void(Queue&)>;

/// How much of a graph can hold a transport's operations.
enum class Capture { nowhere, outside_conditionals, anywhere };

/// One worker's way to the others' devices. It sees no empty messages, none to the worker itself,
/// and no team of one. Its operations run whatever a gate says.
class Transport {
 public:
  Transport(int id, int size) : id_(id), size_(size) {}
  virtual ~Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;

  /// Collective: connects, and throws if that fails or takes too long. Its owner then aborts it.
  virtual void start(HostComm&, Queue&) {}

  [[nodiscard]] virtual Capture capture() const = 0;
  virtual void run(Queue& queue, const Batch& batch, const Meanwhile& meanwhile) = 0;
  /// In place of `run`, for a worker whose batch is empty.
  virtual void skip(Queue&) {}
  /// `in` may be this worker's part of `out`.
  virtual void all_gather(Queue& queue, const void* in, void* out, std::size_t bytes) = 0;
  virtual void broadcast(Queue& queue, void* data, std::size_t bytes, int root);
  /// An all-gather in place, of whole words, that moves a vector and is no part of a reduction.
  virtual void replicate(Queue& queue, void* all, std::size_t bytes) {
    all_gather(queue, static_cast<std::byte*>(all) + id() * bytes, all, bytes);
  }

  /// Whether it has a `scatter`, which picks and places a cargo's items by itself.
  [[nodiscard]] virtual bool scatters() const { return false; }
  virtual void scatter(Queue&, std::span<const Neighbour>, const Cargo&, const Meanwhile&) {}

  /// About how many microseconds an exchange or a reduction takes.
  [[nodiscard]] virtual double latency() const { return 20; }

  /// On the device, for kernels that reduce by themselves. Null where they cannot.
  [[nodiscard]] virtual const peer::Links* links() const { return nullptr; }

  /// Throws if an operation has failed.
  virtual void check() {}
  /// Makes operations that wait for another worker give up.
  virtual void abort() {}

  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] int size() const { return size_; }

 private:
  int id_;
  int size_;
};

/// The host backend's `mpi`. It stands in for NCCL or for `peer` in what it lets be captured.
std::shared_ptr<Transport> make_host_transport(HostComm& host, Queue& queue, Capture capture);

}  // namespace rondo::detail

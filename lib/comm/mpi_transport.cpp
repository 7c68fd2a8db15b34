#include <algorithm>
#include <utility>

#include "comm/transport.hpp"
#include "rondo/runtime/buffer.hpp"

namespace rondo::detail {
namespace {

void run_on_host(HostComm& comm, const Batch& batch) {
  comm.transfer_directly(batch.sends, batch.receives);
  for (const Reduction& one : batch.reductions) {
    comm.all_reduce_directly(one.in, one.out, one.arithmetic);
  }
}

class HostTransport : public Transport {
 public:
  HostTransport(HostComm& comm, Capture capture)
      : Transport(comm.id(), comm.size()), comm_(comm), capture_(capture) {}

  [[nodiscard]] Capture capture() const override { return capture_; }

  void run(Queue& queue, const Batch& batch, const Meanwhile& meanwhile) override {
    if (meanwhile) meanwhile(queue);
    submit_host(queue, [&comm = comm_, batch] { run_on_host(comm, batch); });
  }

  void skip(Queue& queue) override { run(queue, {}, nullptr); }

  void all_gather(Queue& queue, const void* in, void* out, std::size_t bytes) override {
    submit_host(queue,
                [&comm = comm_, in, out, bytes] { comm.all_gather_directly(in, out, bytes); });
  }

 private:
  HostComm& comm_;
  Capture capture_;
};

/// For GPUs with no better way: every operation waits for the device, and goes through the host.
class StagedTransport : public Transport {
 public:
  explicit StagedTransport(HostComm& comm) : Transport(comm.id(), comm.size()), comm_(comm) {}

  [[nodiscard]] Capture capture() const override { return Capture::nowhere; }

  void run(Queue& queue, const Batch& batch, const Meanwhile& meanwhile) override {
    Batch staged = batch;
    std::size_t bytes = 0;
    for (const Message& one : batch.sends) bytes += padded(one.bytes);
    for (const Message& one : batch.receives) bytes += padded(one.bytes);
    for (const Reduction& one : batch.reductions) bytes += padded(one.arithmetic.bytes());
    std::byte* next = reserve(queue, bytes);
    const auto take = [&](std::size_t size) { return std::exchange(next, next + padded(size)); };

    Queue beside = queue.fork();
    for (Message& one : staged.sends) one.data = copy(queue, take(one.bytes), one.data, one.bytes);
    for (Message& one : staged.receives) one.data = take(one.bytes);
    for (Reduction& one : staged.reductions) {
      one.in = one.out = copy(queue, take(one.arithmetic.bytes()), one.in, one.arithmetic.bytes());
    }
    if (meanwhile) meanwhile(beside);
    queue.synchronize();
    run_on_host(comm_, staged);
    for (std::size_t k = 0; k < batch.receives.size(); ++k) {
      copy(queue, batch.receives[k].data, staged.receives[k].data, batch.receives[k].bytes);
    }
    for (std::size_t k = 0; k < batch.reductions.size(); ++k) {
      const Reduction& one = batch.reductions[k];
      if (one.out != nullptr)
        copy(queue, one.out, staged.reductions[k].out, one.arithmetic.bytes());
    }
    queue.join(beside);
  }

  void skip(Queue& queue) override {
    if (!queue.recording()) run_on_host(comm_, {});
  }

  void all_gather(Queue& queue, const void* in, void* out, std::size_t bytes) override {
    std::byte* const all = reserve(queue, bytes * size());
    const void* const mine = copy(queue, all + bytes * id(), in, bytes);
    queue.synchronize();
    comm_.all_gather_directly(mine, all, bytes);
    copy(queue, out, all, bytes * size());
  }

 private:
  static std::size_t padded(std::size_t bytes) { return (bytes + 15) / 16 * 16; }

  static void* copy(Queue& queue, void* to, const void* from, std::size_t bytes) {
    queue.copy(View(static_cast<std::byte*>(to), bytes),
               View(static_cast<const std::byte*>(from), bytes));
    return to;
  }

  std::byte* reserve(Queue& queue, std::size_t bytes) {
    if (stage_.size() < bytes) {
      queue.synchronize();
      stage_ = Pinned<std::byte>(queue, std::max(bytes, 2 * stage_.size()));
    }
    return stage_.data();
  }

  HostComm& comm_;
  Pinned<std::byte> stage_;
};

}  // namespace

std::shared_ptr<Transport> make_mpi_transport(HostComm& comm, Device device, Capture on_host) {
  if (device.is_gpu()) return std::make_shared<StagedTransport>(comm);
  return std::make_shared<HostTransport>(comm, on_host);
}

}  // namespace rondo::detail

#include <algorithm>
#include <array>
#include <numeric>

#include "comm/gpu_transports.hpp"
#include "comm/peer/mailbox.hpp"
#include "rondo/runtime/buffer.hpp"
#include "runtime/cuda/cuda_stream.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

using peer::Mailbox;

constexpr double kDefaultPatience = 3600;
// The host can say more of why it gives up than a kernel can, so it gets to do so first.
constexpr double kHostsLead = 3;
constexpr double kHandshakePatience = 5;
constexpr double kClosingPatience = 1;
// Blocks of one GPU that may wait at once. Far fewer than it holds, so that senders can start.
constexpr int kWaitingBlocks = 256;

/// To each neighbour. The warps that wait must leave some of a shared GPU's multiprocessors wholly
/// free, or a worker's kernel that needs a whole one could never get to its own sends.
int channels_for(HostComm& host, Device device, const Sharing& sharing) {
  constexpr int kWarpsABlock = 8;
  const int multiprocessors =
      host.all_reduce(gpu_facts(device.ordinal).multiprocessors, Operation::min);
  const int blocks = multiprocessors * 3 / 4 / std::max(sharing.most_on_a_gpu - 1, 1);
  return std::clamp(blocks * kWarpsABlock / (host.size() - 1), 1, peer::kMostChannels);
}

/// How other workers find a mailbox.
struct Address {
  int rank;
  int ordinal;
  Mailbox* pointer;
  cudaIpcMemHandle_t handle;
};

class PeerTransport : public Transport {
 public:
  PeerTransport(HostComm& host, Queue& queue, const Sharing& sharing)
      : Transport(host.id(), host.size()), stream_(stream_of(queue)), signals_(queue, 1) {
    links_.signals = signals_.data();
    links_.id = id();
    links_.size = size();
    links_.lanes =
        std::clamp(kWaitingBlocks / (size() * sharing.most_on_a_gpu), 1, peer::kMostLanes);
    links_.channels = channels_for(host, queue.device(), sharing);
  }

  // CUDA wants every importer to close a mailbox before its owner frees it. A destructor cannot
  // count on a barrier, so importers leave word; without it, the mailbox stays until the exit.
  ~PeerTransport() override {
    const DeviceGuard guard(stream_->device);
    stream_->fault = nullptr;
    const int closed = 1;
    for (const int worker : imported_) {
      succeeds(cudaMemcpy(&links_.boxes[worker]->closed[id()], &closed, sizeof closed,
                          cudaMemcpyDefault));
      succeeds(cudaIpcCloseMemHandle(links_.boxes[worker]));
    }
    const auto start = Clock::now();
    bool free = false;
    wait_until("other ranks to close a mailbox", [&] {
      free = importers_have_closed();
      return free || seconds_since(start) > kClosingPatience;
    });
    if (free) succeeds(cudaFree(mine()));
  }

  void connect(HostComm& host, Queue& queue) {
    // From cudaMalloc: a pool's memory is neither open to peers nor can it be exported.
    void* memory = nullptr;
    RONDO_CUDA(cudaMalloc, &memory, links_.mailbox_bytes());
    links_.boxes[id()] = static_cast<Mailbox*>(memory);
    queue.zero(View(static_cast<std::byte*>(memory), links_.mailbox_bytes()));
    queue.synchronize();
    Address here{host.pool().rank(), queue.device().ordinal, mine(), {}};
    if (host.pool().ranks() > 1) RONDO_CUDA(cudaIpcGetMemHandle, &here.handle, memory);

    for (int worker = 0; const Address& there : host.all_gather(here)) {
      links_.boxes[worker] = there.rank == here.rank ? reach(there) : import(there, worker);
      ++worker;
    }
  }

  void shake_hands(HostComm& host, Queue& queue, double patience) {
    std::vector<int> ids(size());
    std::iota(ids.begin(), ids.end(), 0);
    const Buffer<int> mine(queue, View(&ids[id()], 1));
    Buffer<int> all(queue, size());
    queue.synchronize();
    set_patience(kHandshakePatience);
    host.barrier();
    all_gather(queue, mine.data(), all.data(), sizeof(int));
    const bool greeted = queue.read(all) == ids;
    host.barrier();  // No mailbox may go while a kernel can still write to it.
    if (!greeted) fail(ErrorKind::unavailable, "the devices' handshake failed");
    set_patience(patience);
    stream_->fault = &this->mine()->fault;
    on_device_ = {queue, View<const peer::Links>(&links_, 1)};
  }

  [[nodiscard]] Capture capture() const override { return Capture::anywhere; }

  [[nodiscard]] const peer::Links* links() const override { return on_device_.data(); }

  // Sends that fit the slots need no receiver, so work can go between the two halves.
  void run(Queue& queue, const Batch& batch, const Meanwhile& meanwhile) override {
    if (batch.sends.size() + batch.receives.size() > peer::kMostMessages) {
      reject("a group holds at most {} messages with the peer transport", peer::kMostMessages);
    }
    std::span<const Message> unsent = batch.sends;
    if (meanwhile) {
      if (!unsent.empty() && peer::fit_slots(links_, unsent)) {
        peer::launch_transfer(native(), links_, std::exchange(unsent, {}), {});
      }
      meanwhile(queue);
    }
    if (!unsent.empty() || !batch.receives.empty()) {
      peer::launch_transfer(native(), links_, unsent, batch.receives);
    }
    for (const Reduction& one : batch.reductions) peer::launch_reduce(native(), links_, one);
  }

  void all_gather(Queue& queue, const void* in, void* out, std::size_t bytes) override {
    if (bytes <= peer::kWordBytes) return peer::launch_all_gather(native(), links_, in, out, bytes);
    const auto part = [&](int worker) { return static_cast<std::byte*>(out) + worker * bytes; };
    Batch batch;
    for (int worker = 0; worker < size(); ++worker) {
      if (worker == id()) continue;
      batch.sends.push_back({worker, const_cast<void*>(in), bytes});
      batch.receives.push_back({worker, part(worker), bytes});
    }
    run(queue, batch, nullptr);
    if (in != part(id()))
      RONDO_CUDA(cudaMemcpyAsync, part(id()), in, bytes, cudaMemcpyDefault, native());
  }

  void replicate(Queue& queue, void* all, std::size_t bytes) override {
    auto* const words = static_cast<std::uint32_t*>(all);
    const auto each = static_cast<std::int64_t>(bytes / sizeof *words);
    std::vector<Neighbour> others;
    for (int worker = 0; worker < size(); ++worker) {
      if (worker != id()) others.push_back({worker, {id() * each, each}, {worker * each, each}});
    }
    scatter(queue, others, Cargo::of(words, words), nullptr);
  }

  [[nodiscard]] bool scatters() const override { return true; }

  void scatter(Queue& queue, std::span<const Neighbour> neighbours, const Cargo& cargo,
               const Meanwhile& meanwhile) override {
    const auto launch = [&](peer::Phase phase) {
      stream_->unlatched_native();
      peer::launch_scatter(queue, links_, neighbours, cargo, phase);
    };
    if (!meanwhile) return launch(peer::Phase::whole);
    launch(peer::Phase::start);
    meanwhile(queue);
    launch(peer::Phase::rest);
  }

  void check() override {
    const int waited_for = signals().gave_up_on - 1;
    if (waited_for < 0) return;
    fail(ErrorKind::failure, "worker {} gave up waiting on its GPU for worker {}", id(),
         waited_for);
  }

  void abort() override { signals().abort = 1; }

 private:
  [[nodiscard]] Mailbox* mine() const { return links_.boxes[id()]; }
  [[nodiscard]] volatile peer::Signals& signals() const { return signals_[0]; }
  /// For one launch.
  cudaStream_t native() {
    ++stream_->stats->kernels;
    return stream_->unlatched_native();
  }
  void set_patience(double seconds) {
    links_.patience_ns = static_cast<std::uint64_t>(std::min(seconds, 1e9) * 1e9);
  }

  [[nodiscard]] Mailbox* reach(const Address& there) const {
    if (there.ordinal == stream_->device.ordinal) return there.pointer;
    const cudaError_t code = cudaDeviceEnablePeerAccess(there.ordinal, 0);
    if (!succeeds(code) && code != cudaErrorPeerAccessAlreadyEnabled) {
      throw_cuda(code, "cudaDeviceEnablePeerAccess");
    }
    return there.pointer;
  }

  Mailbox* import(const Address& there, int worker) {
    void* memory = nullptr;
    RONDO_CUDA(cudaIpcOpenMemHandle, &memory, there.handle, cudaIpcMemLazyEnablePeerAccess);
    imported_.push_back(worker);
    return static_cast<Mailbox*>(memory);
  }

  [[nodiscard]] bool importers_have_closed() const {
    if (imported_.empty()) return true;
    std::array<int, peer::kMostWorkers> closed{};
    return succeeds(cudaMemcpy(closed.data(), mine()->closed, sizeof closed, cudaMemcpyDefault)) &&
           std::ranges::all_of(imported_, [&](int worker) { return closed.at(worker) != 0; });
  }

  std::shared_ptr<Stream> stream_;
  Pinned<peer::Signals> signals_;
  peer::Links links_{};
  Buffer<peer::Links> on_device_;
  std::vector<int> imported_;
};

}  // namespace

std::string peer_obstacle(Device device, std::span<const Location> locations) {
  if (locations.size() > peer::kMostWorkers) {
    return fmt::format("mailboxes serve at most {} workers", peer::kMostWorkers);
  }
  for (const Location& location : locations) {
    int other = 0;
    while (other < gpu_count() && gpu_facts(other).id != location.gpu) ++other;
    if (other == gpu_count()) {
      return fmt::format("rank {}'s GPU is hidden from another rank", location.rank);
    }
    if (!can_reach(device.ordinal, other)) {
      return fmt::format("GPU {} cannot reach the memory of GPU {}", device.ordinal, other);
    }
  }
  return {};
}

std::shared_ptr<Transport> make_peer_transport(HostComm& comm, Queue& queue, const Sharing& sharing,
                                               double timeout) {
  auto transport = std::make_shared<PeerTransport>(comm, queue, sharing);
  transport->connect(comm, queue);
  transport->shake_hands(comm, queue, timeout > 0 ? timeout + kHostsLead : kDefaultPatience);
  return transport;
}

}  // namespace rondo::detail

#include <algorithm>

#include "comm/gpu_transports.hpp"
#include "comm/peer/rank_mailboxes.hpp"
#include "rondo/runtime/buffer.hpp"
#include "runtime/cuda/cuda_stream.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {
namespace {

// Blocks of one GPU that may wait at once. Far fewer than it holds, so that senders can start.
constexpr int kWaitingBlocks = 256;

/// To each neighbour. The warps that wait must leave some of a shared GPU's multiprocessors wholly
/// free, or a worker's kernel that needs a whole one could never get to its own sends.
int channels_for(int multiprocessors, int most_on_a_gpu, int neighbours) {
  constexpr int kWarpsABlock = 8;
  const int blocks = multiprocessors * 3 / 4 / std::max(most_on_a_gpu - 1, 1);
  return std::clamp(blocks * kWarpsABlock / std::max(neighbours, 1), 1, peer::kMostChannels);
}

int place_in(const std::vector<int>& island, int worker) {
  return static_cast<int>(std::ranges::find(island, worker) - island.begin());
}

/// How other workers find a mailbox.
struct Address {
  int ordinal;
  peer::Mailbox* pointer;
  cudaIpcMemHandle_t handle;
};

class PeerTransport : public Transport {
 public:
  PeerTransport(HostComm& host, std::shared_ptr<DeviceWaits> waits,
                std::shared_ptr<RankMailboxes> mailboxes, const Sharing& sharing)
      : Transport(place_in(waits->island(), host.id()), static_cast<int>(waits->island().size())),
        waits_(std::move(waits)),
        mailboxes_(std::move(mailboxes)),
        most_on_a_gpu_(sharing.most_on_a_gpu) {}

  void start(HostComm& host, Queue& queue) override {
    stream_ = stream_of(queue);
    const int multiprocessors =
        host.all_reduce(gpu_facts(queue.device().ordinal).multiprocessors, Operation::min);
    links_.id = id();
    links_.size = size();
    links_.lanes = std::clamp(kWaitingBlocks / (size() * most_on_a_gpu_), 1, peer::kMostLanes);
    links_.channels = channels_for(multiprocessors, most_on_a_gpu_, size() - 1);
    connect(host, queue);

    Buffer<int> words(queue, size());
    queue.zero(words);
    const bool greeted = waits_->shake_hands(host, queue, [&]() -> std::function<void()> {
      links_.bounds = waits_->bounds();
      return [&] { all_gather(queue, words.data() + id(), words.data(), sizeof(int)); };
    });
    if (!greeted) fail(ErrorKind::unavailable, "the devices' handshake failed");
    links_.bounds = waits_->bounds();
    on_device_ = {queue, View<const peer::Links>(&links_, 1)};
    waits_->end_loops();
  }

  [[nodiscard]] double latency() const override { return 5; }

  [[nodiscard]] Capture capture() const override { return Capture::anywhere; }

  [[nodiscard]] const peer::Links* links() const override { return on_device_.data(); }

  // Sends that fit the slots need no receiver, so work can go between the two halves.
  void run(Queue& queue, const Batch& batch, const Meanwhile& meanwhile) override {
    if (batch.sends.size() + batch.receives.size() > peer::kMostMessages) {
      reject("a group holds at most {} messages to and from GPUs in direct reach",
             peer::kMostMessages);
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

  void check() override { waits_->check(); }
  void abort() override { waits_->abort(); }

 private:
  /// For one launch.
  cudaStream_t native() {
    ++stream_->stats->kernels;
    return stream_->unlatched_native();
  }

  void connect(HostComm& host, Queue& queue) {
    const std::vector<int>& island = waits_->island();
    const auto is_here = [&](int place) {
      return host.pool().rank_of(island[place]) == host.pool().rank();
    };
    std::vector<int> importers;
    for (int place = 0; place < size(); ++place) {
      if (!is_here(place)) importers.push_back(place);
    }
    Address here{queue.device().ordinal,
                 mailboxes_->allocate(queue, links_.mailbox_bytes(), importers)};
    if (!importers.empty()) RONDO_CUDA(cudaIpcGetMemHandle, &here.handle, here.pointer);
    const std::vector<Address> all = host.all_gather(here);
    for (int place = 0; place < size(); ++place) {
      const Address& there = all[island[place]];
      links_.boxes[place] =
          is_here(place) ? reach(there) : mailboxes_->import(queue.device(), there.handle, id());
    }
  }

  [[nodiscard]] peer::Mailbox* reach(const Address& there) const {
    if (there.ordinal == stream_->device.ordinal) return there.pointer;
    const cudaError_t code = cudaDeviceEnablePeerAccess(there.ordinal, 0);
    if (!succeeds(code) && code != cudaErrorPeerAccessAlreadyEnabled) {
      throw_cuda(code, "cudaDeviceEnablePeerAccess");
    }
    return there.pointer;
  }

  std::shared_ptr<DeviceWaits> waits_;
  std::shared_ptr<RankMailboxes> mailboxes_;
  int most_on_a_gpu_;
  std::shared_ptr<Stream> stream_;
  peer::Links links_{};
  Buffer<peer::Links> on_device_;
};

}  // namespace

std::shared_ptr<Transport> make_peer_transport(HostComm& host, std::shared_ptr<DeviceWaits> waits,
                                               std::shared_ptr<RankMailboxes> mailboxes,
                                               const Sharing& sharing) {
  return std::make_shared<PeerTransport>(host, std::move(waits), std::move(mailboxes), sharing);
}

}  // namespace rondo::detail

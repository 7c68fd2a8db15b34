#include <algorithm>
#include <array>
#include <chrono>
#include <future>
#include <optional>
#include <thread>

#include "comm/gpu_transports.hpp"
#include "comm/nccl/library.hpp"
#include "runtime/cuda/cuda_stream.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

constexpr std::chrono::seconds kPatience{10};

/// Half the timeout, so that another transport can have the rest.
double seconds_to_start(double timeout) {
  constexpr double kLeast = 10;
  constexpr double kWithNoTimeout = 300;
  return timeout > 0 ? std::max(timeout / 2, kLeast) : kWithNoTimeout;
}

ncclDataType_t nccl_type(ElementType type) {
  constexpr std::array kTypes{ncclInt8,  ncclUint8,  ncclInt32,   ncclUint32,
                              ncclInt64, ncclUint64, ncclFloat32, ncclFloat64};
  return kTypes.at(static_cast<std::size_t>(type));
}

ncclRedOp_t nccl_operation(Operation operation) {
  constexpr std::array kOperations{ncclSum, ncclProd, ncclMin, ncclMax};
  return kOperations.at(static_cast<std::size_t>(operation));
}

// A call that fails makes the group's end fail too.
void enqueue_group(const Nccl& nccl, const Batch& batch, ncclComm_t comm, cudaStream_t stream) {
  nccl.check(nccl.group_start(), "ncclGroupStart");
  for (const auto& [in, out, arithmetic, root] : batch.reductions) {
    const ncclDataType_t type = nccl_type(arithmetic.type);
    const ncclRedOp_t operation = nccl_operation(arithmetic.operation);
    if (root == kEveryWorker) {
      nccl.all_reduce(in, out, arithmetic.count, type, operation, comm, stream);
    } else {
      nccl.reduce(in, out, arithmetic.count, type, operation, root, comm, stream);
    }
  }
  for (const Message& one : batch.sends) {
    nccl.send(one.data, one.bytes, ncclInt8, one.worker, comm, stream);
  }
  for (const Message& one : batch.receives) {
    nccl.recv(one.data, one.bytes, ncclInt8, one.worker, comm, stream);
  }
  nccl.check(nccl.group_end(), "ncclGroupEnd");
}

/// One communicator on one stream: two in flight at once could deadlock. It is nonblocking, because
/// NCCL may not be aborted while a thread is inside it.
class NcclTransport : public Transport {
 public:
  NcclTransport(HostComm& host, Queue& queue, const Nccl& nccl, double timeout)
      : Transport(host.id(), host.size()),
        nccl_(nccl),
        device_(queue.device()),
        seconds_to_start_(seconds_to_start(timeout)),
        greeting_(queue, 3) {}

  ~NcclTransport() override {
    if (comm_ == nullptr) return;
    if (!ended_.valid()) end_with(nccl_.comm_destroy);
    ended_.wait_for(kPatience);
  }

  // NCCL connects when it first needs to, so a sum and a message belong to its start.
  void start(HostComm& host, Queue& queue) override {
    std::vector<ncclUniqueId> unique(1);
    if (id() == 0) nccl_.check(nccl_.get_unique_id(unique.data()), "ncclGetUniqueId");
    unique = host.broadcast(unique, 0);
    const auto begun = Clock::now();
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    nccl_.check(nccl_.comm_init_rank_config(&comm_, size(), unique[0], id(), &config),
                "ncclCommInitRankConfig");
    await_all(host, begun, [&] { return is_settled(); });
    if (size() == 1) return;

    queue.zero(greeting_);
    int* const words = greeting_.data();
    enqueue_group(nccl_,
                  {{{(id() + 1) % size(), words, sizeof(int)}},
                   {{(id() + size() - 1) % size(), words + 1, sizeof(int)}},
                   {{words + 2, words + 2, {1, ElementType::int32, Operation::plus}}}},
                  comm_, stream_of(queue)->unlatched_native());
    await_all(host, begun, [&] { return is_settled() && stream_of(queue)->idle(); });
  }

  [[nodiscard]] Capture capture() const override { return Capture::outside_conditionals; }

  // The compute goes on a fork of lower priority, so that NCCL's kernel gets its blocks first.
  void run(Queue& queue, const Batch& batch, const Meanwhile& meanwhile) override {
    std::optional<Queue> beside;
    if (meanwhile) beside.emplace(queue.fork());
    enqueue(queue, [&](cudaStream_t stream) { enqueue_group(nccl_, batch, comm_, stream); });
    if (!meanwhile) return;
    meanwhile(*beside);
    queue.join(*beside);
  }

  void all_gather(Queue& queue, const void* in, void* out, std::size_t bytes) override {
    enqueue(queue, [&](cudaStream_t stream) {
      nccl_.check(nccl_.all_gather(in, out, bytes, ncclInt8, comm_, stream), "ncclAllGather");
    });
  }

  void broadcast(Queue& queue, void* data, std::size_t bytes, int root) override {
    enqueue(queue, [&](cudaStream_t stream) {
      nccl_.check(nccl_.broadcast(data, data, bytes, ncclInt8, root, comm_, stream),
                  "ncclBroadcast");
    });
  }

  void check() override { (void)is_settled(); }

  void abort() override {
    if (comm_ != nullptr && !ended_.valid()) end_with(nccl_.comm_abort);
  }

 private:
  /// Whether the last call has done its part on the host. Throws if anything has failed.
  [[nodiscard]] bool is_settled() const {
    if (ended_.valid()) fail(ErrorKind::failure, "the NCCL communicator was aborted");
    ncclResult_t state = ncclSuccess;
    nccl_.check(nccl_.comm_get_async_error(comm_, &state), "ncclCommGetAsyncError");
    nccl_.check(state, "an operation of NCCL");
    return state == ncclSuccess;
  }

  /// The workers meet between short waits, so that all learn of a failure and the team stays whole.
  void await_all(HostComm& host, Clock::time_point begun, const std::function<bool()>& done) const {
    constexpr double kSecondsBetweenMeetings = 0.02;
    for (bool is_done = false; !host.all(is_done);) {
      if (seconds_since(begun) > seconds_to_start_) {
        fail(ErrorKind::unavailable, "NCCL did not start within {:g} s", seconds_to_start_);
      }
      const auto met = Clock::now();
      wait_until("NCCL to start", [&] {
        is_done = done();
        return is_done || seconds_since(met) > kSecondsBetweenMeetings;
      });
    }
  }

  void enqueue(Queue& queue, const std::function<void(cudaStream_t)>& call) {
    check();
    ++stream_of(queue)->stats->kernels;
    call(stream_of(queue)->unlatched_native());
    try {
      wait_until("NCCL to connect workers", [&] { return is_settled(); });
    } catch (...) {
      abort();
      ended_.wait_for(kPatience);  // Until then a thread of NCCL's may use the stream.
      throw;
    }
  }

  // Both ways to end a communicator can wait for graphs and for other ranks.
  void end_with(ncclResult_t (*end)(ncclComm_t)) {
    std::packaged_task<void()> task([end, comm = comm_, device = device_] {
      succeeds(cudaSetDevice(device.ordinal));
      end(comm);
    });
    ended_ = task.get_future();
    std::thread(std::move(task)).detach();
  }

  const Nccl& nccl_;
  Device device_;
  double seconds_to_start_;
  Buffer<int> greeting_;
  ncclComm_t comm_ = nullptr;
  std::future<void> ended_;
};

/// Within a process NCCL may read and write another GPU's buffers directly, and a pool's memory is
/// not open to peers by default.
void open_pool(Queue& queue, std::span<const Device> local) {
  for (const Device other : local) {
    if (other == queue.device() || !can_reach(other.ordinal, queue.device().ordinal)) continue;
    const cudaMemAccessDesc access{{cudaMemLocationTypeDevice, other.ordinal},
                                   cudaMemAccessFlagsProtReadWrite};
    RONDO_CUDA(cudaMemPoolSetAccess, on_gpu(*stream_of(queue)).pool(), &access, 1);
  }
}

}  // namespace

std::shared_ptr<Transport> make_nccl_transport(HostComm& host, Queue& queue, const Nccl& nccl,
                                               std::span<const Device> local, double timeout) {
  open_pool(queue, local);
  return std::make_shared<NcclTransport>(host, queue, nccl, timeout);
}

}  // namespace rondo::detail

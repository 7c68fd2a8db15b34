#include <array>
#include <bit>
#include <chrono>
#include <future>
#include <optional>
#include <set>
#include <thread>

#include "comm/gpu_transports.hpp"
#include "comm/nccl/library.hpp"
#include "runtime/cuda/cuda_stream.hpp"
#include "runtime/fail.hpp"
#include "runtime/wait.hpp"

namespace rondo::detail {
namespace {

constexpr std::chrono::seconds kPatience{10};

enum class Call { send, receive, all_reduce, reduce, all_gather, broadcast };
/// A message's other worker, or the magnitude of a collective's size, which picks its algorithm.
using Route = std::pair<Call, int>;
using Routes = std::vector<Route>;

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

/// One communicator on one stream: two in flight at once could deadlock.
class NcclTransport : public Transport {
 public:
  NcclTransport(HostComm& host, Device device, const Nccl& nccl)
      : Transport(host.id(), host.size()), nccl_(nccl), device_(device) {
    std::vector<ncclUniqueId> unique(1);
    if (id() == 0) nccl_.check(nccl_.get_unique_id(unique.data()), "ncclGetUniqueId");
    unique = host.broadcast(unique, 0);
    nccl_.check(nccl_.comm_init_rank(&comm_, size(), unique[0], id()), "ncclCommInitRank");
  }

  ~NcclTransport() override {
    if (!ended_.valid()) end_with(nccl_.comm_destroy);
    ended_.wait_for(kPatience);
  }

  [[nodiscard]] Capture capture() const override { return Capture::outside_conditionals; }

  // The compute goes on a fork of lower priority, so that NCCL's kernel gets its blocks first.
  void run(Queue& queue, const Batch& batch, const Meanwhile& meanwhile) override {
    std::optional<Queue> beside;
    if (meanwhile) beside.emplace(queue.fork());
    Routes routes;
    for (const Message& one : batch.sends) routes.emplace_back(Call::send, one.worker);
    for (const Message& one : batch.receives) routes.emplace_back(Call::receive, one.worker);
    for (const Reduction& one : batch.reductions) {
      routes.emplace_back(one.root == kEveryWorker ? Call::all_reduce : Call::reduce,
                          std::bit_width(one.arithmetic.bytes()));
    }
    enqueue(queue, routes, [batch](const Nccl& nccl, ncclComm_t comm, cudaStream_t stream) {
      enqueue_group(nccl, batch, comm, stream);
    });
    if (!meanwhile) return;
    meanwhile(*beside);
    queue.join(*beside);
  }

  void all_gather(Queue& queue, const void* in, void* out, std::size_t bytes) override {
    enqueue(queue, {{Call::all_gather, std::bit_width(bytes)}},
            [=](const Nccl& nccl, ncclComm_t comm, cudaStream_t stream) {
              nccl.check(nccl.all_gather(in, out, bytes, ncclInt8, comm, stream), "ncclAllGather");
            });
  }

  void broadcast(Queue& queue, void* data, std::size_t bytes, int root) override {
    enqueue(queue, {{Call::broadcast, std::bit_width(bytes)}},
            [=](const Nccl& nccl, ncclComm_t comm, cudaStream_t stream) {
              nccl.check(nccl.broadcast(data, data, bytes, ncclInt8, root, comm, stream),
                         "ncclBroadcast");
            });
  }

  void check() override {
    if (ended_.valid()) fail(ErrorKind::failure, "the NCCL communicator was aborted");
    ncclResult_t state = ncclSuccess;
    nccl_.check(nccl_.comm_get_async_error(comm_, &state), "ncclCommGetAsyncError");
    nccl_.check(state, "an operation of NCCL");
  }

  void abort() override {
    if (!ended_.valid()) end_with(nccl_.comm_abort);
  }

 private:
  using Enqueue = std::function<void(const Nccl&, ncclComm_t, cudaStream_t)>;

  // NCCL connects a route in the call that first takes it, and waits there without a bound for the
  // other end. So a helper makes such a call, while this thread waits in a way that can end.
  void enqueue(Queue& queue, const Routes& routes, const Enqueue& call) {
    check();
    cudaStream_t stream = stream_of(queue)->unlatched_native();
    ++stream_of(queue)->stats->kernels;
    const std::size_t known = taken_.size();
    taken_.insert(routes.begin(), routes.end());
    if (taken_.size() == known) return call(nccl_, comm_, stream);

    std::future<void> done =
        on_helper([call, &nccl = nccl_, comm = comm_, stream] { call(nccl, comm, stream); });
    try {
      wait_until("NCCL to connect workers", [&] {
        return done.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
      });
    } catch (...) {
      abort();
      done.wait_for(kPatience);
      throw;
    }
    done.get();
  }

  // Both ways to end a communicator can wait for graphs and for other ranks.
  void end_with(ncclResult_t (*end)(ncclComm_t)) {
    ended_ = on_helper([end, comm = comm_] { end(comm); });
  }

  std::future<void> on_helper(std::function<void()> work) {
    std::packaged_task<void()> task([work = std::move(work), device = device_] {
      succeeds(cudaSetDevice(device.ordinal));
      work();
    });
    std::future<void> done = task.get_future();
    std::thread(std::move(task)).detach();
    return done;
  }

  const Nccl& nccl_;
  Device device_;
  ncclComm_t comm_ = nullptr;
  std::set<Route> taken_;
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

std::shared_ptr<Transport> make_nccl_transport(HostComm& comm, Queue& queue, const Nccl& nccl,
                                               std::span<const Device> local) {
  open_pool(queue, local);
  return std::make_shared<NcclTransport>(comm, queue.device(), nccl);
}

}  // namespace rondo::detail

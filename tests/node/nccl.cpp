// Stands in for NCCL on the simulated node. It moves no data, and can fail in the ways that a
// cluster's network makes NCCL fail.

#include <nccl.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "switches.hpp"

struct ncclComm {
  bool is_blocking = true;
  std::atomic<ncclResult_t> state = ncclSuccess;
  std::atomic<int> threads_inside = 0;
  int operations = 0;
};

namespace {

using namespace rondo::node;
using namespace std::chrono_literals;

bool behaves(const char* how) { return text_switch("NCCL") == how; }

/// A call that waits for a rank that never answers.
ncclResult_t hang(ncclComm_t comm) {
  if (!comm->is_blocking) return comm->state = ncclInProgress;
  ++comm->threads_inside;
  for (;;) std::this_thread::sleep_for(1s);
}

ncclResult_t operate(ncclComm_t comm, cudaStream_t stream) {
  constexpr int kThoseOfAStart = 3;
  if (comm->state == ncclInProgress && !behaves("stalls")) {
    violation("NCCL is called while its last call is in progress");
  }
  if (++comm->operations > kThoseOfAStart && behaves("stalls")) return hang(comm);
  if (behaves("unconnected")) return comm->state = ncclSystemError, ncclInProgress;
  if (behaves("slow")) {
    cudaLaunchHostFunc(
        stream, [](void*) { std::this_thread::sleep_for(1ms); }, nullptr);
  }
  return ncclSuccess;
}

ncclResult_t start(ncclComm_t* made, int ranks, int rank, bool is_blocking) {
  ncclComm_t comm = *made = new ncclComm{is_blocking};
  if (ranks == 1) return ncclSuccess;
  const char* const connects = std::getenv("NCCL_RUNTIME_CONNECT");
  note(std::string("nccl started, connecting ") + (connects != nullptr ? "at once" : "later"));
  // The others wait for a rank whose start has failed.
  if (behaves("fails") && rank == ranks - 1) return ncclSystemError;
  return behaves("fails") || behaves("hangs") ? hang(comm) : ncclSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ncclResult_t ncclGetVersion(int* version) {
  return *version = behaves("old") ? 21205 : NCCL_VERSION_CODE, ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t) { return "the network is down"; }
const char* ncclGetLastError(ncclComm_t) { return ""; }
ncclResult_t ncclGetUniqueId(ncclUniqueId* id) { return *id = {}, ncclSuccess; }
ncclResult_t ncclGroupStart() { return ncclSuccess; }
ncclResult_t ncclGroupEnd() { return ncclSuccess; }

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int ranks, ncclUniqueId, int rank) {
  return start(comm, ranks, rank, true);
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int ranks, ncclUniqueId, int rank,
                                    ncclConfig_t* config) {
  return start(comm, ranks, rank, config->blocking != 0);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  return *state = comm->state, ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (comm->state != ncclSuccess) violation("a communicator that is not well must be aborted");
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  if (comm->threads_inside > 0) violation("NCCL is aborted while a thread is inside it");
  note("nccl aborted");
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void*, void*, size_t, ncclDataType_t, ncclRedOp_t, ncclComm_t comm,
                           cudaStream_t stream) {
  return operate(comm, stream);
}

ncclResult_t ncclReduce(const void*, void*, size_t, ncclDataType_t, ncclRedOp_t, int,
                        ncclComm_t comm, cudaStream_t stream) {
  return operate(comm, stream);
}

ncclResult_t ncclAllGather(const void*, void*, size_t, ncclDataType_t, ncclComm_t comm,
                           cudaStream_t stream) {
  return operate(comm, stream);
}

ncclResult_t ncclBroadcast(const void*, void*, size_t, ncclDataType_t, int, ncclComm_t comm,
                           cudaStream_t stream) {
  return operate(comm, stream);
}

ncclResult_t ncclSend(const void*, size_t, ncclDataType_t, int, ncclComm_t comm,
                      cudaStream_t stream) {
  return operate(comm, stream);
}

ncclResult_t ncclRecv(void*, size_t, ncclDataType_t, int, ncclComm_t comm, cudaStream_t stream) {
  return operate(comm, stream);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

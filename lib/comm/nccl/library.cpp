#include "comm/nccl/library.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <deque>
#include <fstream>
#include <random>

#include "comm/gpu_transports.hpp"
#include "runtime/fail.hpp"

namespace rondo::detail {
namespace {

// The release that came with CUDA 12.4. Nonblocking communicators were young before it.
constexpr int kLeastNccl = 22005;

std::string nccl_version_text(int code) {
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

Nccl open_library(const char* file) {
  void* const library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorKind::unavailable, "NCCL could not be loaded ({})", dlerror());
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr)
      fail(ErrorKind::unavailable, "this NCCL is too old: it has no {}", name);
  };
  Nccl nccl{};
  find(nccl.get_version, "ncclGetVersion");
  int code = 0;
  if (nccl.get_version(&code) != ncclSuccess || code < kLeastNccl) {
    fail(ErrorKind::unavailable, "NCCL {} is too old: Rondo needs {}", nccl_version_text(code),
         nccl_version_text(kLeastNccl));
  }
  find(nccl.get_error_string, "ncclGetErrorString");
  find(nccl.get_last_error, "ncclGetLastError");
  find(nccl.get_unique_id, "ncclGetUniqueId");
  find(nccl.comm_init_rank, "ncclCommInitRank");
  find(nccl.comm_init_rank_config, "ncclCommInitRankConfig");
  find(nccl.comm_destroy, "ncclCommDestroy");
  find(nccl.comm_abort, "ncclCommAbort");
  find(nccl.comm_get_async_error, "ncclCommGetAsyncError");
  find(nccl.group_start, "ncclGroupStart");
  find(nccl.group_end, "ncclGroupEnd");
  find(nccl.all_reduce, "ncclAllReduce");
  find(nccl.reduce, "ncclReduce");
  find(nccl.all_gather, "ncclAllGather");
  find(nccl.broadcast, "ncclBroadcast");
  find(nccl.send, "ncclSend");
  find(nccl.recv, "ncclRecv");
  return nccl;
}

const Nccl& installed() {
  static const Nccl nccl = open_library("libnccl.so.2");
  return nccl;
}

/// The loader takes a copy of the file for another library, with variables of its own.
Nccl open_copy() {
  Dl_info original{};
  dladdr(reinterpret_cast<void*>(installed().get_version), &original);
  const std::string copy = fmt::format("/proc/self/fd/{}", memfd_create("nccl", MFD_CLOEXEC));
  std::ofstream(copy, std::ios::binary)
      << std::ifstream(original.dli_fname, std::ios::binary).rdbuf();
  return open_library(copy.c_str());
}

/// NCCL refuses two ranks on one GPU unless they seem to be on different hosts. A library reads its
/// host's name once, for its first communicator.
void pose_as_another_host(const Nccl& nccl, Device device, SetVariable set_variable) {
  std::random_device random;
  set_variable("NCCL_HOSTID", fmt::format("rondo-{:x}{:x}", random(), random()).c_str(), 1);
  const DeviceGuard guard(device);
  ncclUniqueId id;
  ncclComm_t alone = nullptr;
  nccl.check(nccl.get_unique_id(&id), "ncclGetUniqueId");
  nccl.check(nccl.comm_init_rank(&alone, 1, id, 0), "ncclCommInitRank");
  nccl.check(nccl.comm_destroy(alone), "ncclCommDestroy");
}

void prepare_for_a_shared_gpu(const Sharing& sharing, SetVariable set_variable) {
  if (sharing.nodes == 1) {
    set_variable("NCCL_SOCKET_IFNAME", "lo", 0);
    set_variable("NCCL_NET", "Socket", 0);
    set_variable("NCCL_IB_DISABLE", "1", 0);
  }
  set_variable("NCCL_RAS_ENABLE", "0", 0);
}

// Else one worker's set-up, or its launch of a graph, can wait for another's waiting kernel.
void prepare_for_several_workers(SetVariable set_variable) {
  for (const char* name : {"NCCL_GRAPH_MIXING_SUPPORT", "NCCL_RUNTIME_CONNECT"}) {
    if (set_variable != nullptr) set_variable(name, "0", 0);
    if (std::getenv(name) != nullptr) continue;
    fail(ErrorKind::unavailable,
         "a process with several workers needs NCCL_GRAPH_MIXING_SUPPORT=0 and "
         "NCCL_RUNTIME_CONNECT=0 in its environment");
  }
}

}  // namespace

void Nccl::check(ncclResult_t result, const char* call) const {
  if (result == ncclSuccess || result == ncclInProgress) return;
  fail(ErrorKind::failure, "{} failed: {} {}", call, get_error_string(result),
       get_last_error(nullptr));
}

std::vector<const Nccl*> load_nccl(std::span<const Device> devices, const Sharing& sharing,
                                   SetVariable set_variable) {
  std::vector<const Nccl*> tables(devices.size(), &installed());
  if (sharing.most_in_a_process > 1) prepare_for_several_workers(set_variable);
  if (sharing.most_on_a_gpu == 1) return tables;
  static std::deque<Nccl> copies;
  if (set_variable != nullptr) {
    prepare_for_a_shared_gpu(sharing, set_variable);
  } else if (copies.size() < devices.size()) {
    if (!sharing.within_a_process && std::getenv("NCCL_HOSTID") != nullptr) return tables;
    fail(ErrorKind::unavailable,
         "workers that share a GPU each need an NCCL_HOSTID of their own; give TeamOptions a "
         "set_variable, or give each rank one worker and its own NCCL_HOSTID");
  }
  for (std::size_t place = 0; place < devices.size(); ++place) {
    if (place == copies.size()) {
      const Nccl copy = open_copy();
      pose_as_another_host(copy, devices[place], set_variable);
      copies.push_back(copy);
    }
    tables[place] = &copies[place];
  }
  return tables;
}

std::string nccl_version(const Nccl& nccl) {
  int code = 0;
  nccl.check(nccl.get_version(&code), "ncclGetVersion");
  return nccl_version_text(code);
}

}  // namespace rondo::detail

// Presents one card as several devices, on one node or on several, and holds a program to the rules
// that those would have. It forwards to the next library: CUDA's runtime, or card.cpp.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <sys/file.h>

#include <array>
#include <atomic>
#include <cstring>
#include <sstream>
#include <vector>

#include "ledger.hpp"

// Some of CUDA's names are macros for a version of the call.
#define NAME_OF(function) #function
#define NEXT(function)                                                                \
  [] {                                                                                \
    static const auto next =                                                          \
        reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, NAME_OF(function))); \
    return next;                                                                      \
  }()

namespace {

using namespace rondo::node;

constexpr int kMostDevices = 16;
constexpr int kAllOnOneNode = 1 << 30;

thread_local int current = 0;
thread_local bool has_context = false;
std::array<std::atomic<bool>, kMostDevices> opened;

Ledger& ledger() { return Ledger::get(); }
int devices() { return number_switch("GPUS", 2); }
bool exists(int device) { return device >= 0 && device < devices(); }
int this_node() { return world_rank() / number_switch("RANKS", kAllOnOneNode); }
bool has_peer_access() { return text_switch("PEER", "full") != "none"; }

int driver() {
  int version = 0;
  NEXT(cudaDriverGetVersion)(&version);
  return number_switch("DRIVER", version);
}

/// Each device has its share of the card's, unless a list gives them.
int multiprocessors(int device, int of_card) {
  std::istringstream sizes(text_switch("SIZES"));
  int size = std::max(of_card / devices(), 1);
  for (int k = 0, next = 0; k <= device && sizes >> next; ++k) size = next;
  return size;
}

/// As the runtime does in any call that needs one.
cudaError_t open_context() {
  static std::mutex mutex;
  if (!opened.at(current)) {
    const std::lock_guard lock(mutex);
    if (number_switch("EXCLUSIVE", 0) != 0 && !opened.at(current)) {
      const std::string file =
          text_switch("LOG") + "/gpu." + std::to_string(this_node() * kMostDevices + current);
      if (flock(open(file.c_str(), O_CREAT | O_RDWR, S_IRWXU), LOCK_EX | LOCK_NB) != 0) {
        note("refused " + std::to_string(current));
        return cudaErrorDevicesUnavailable;
      }
    }
    if (!opened.at(current).exchange(true)) note("context " + std::to_string(current));
  }
  has_context = true;
  return cudaSuccess;
}

template <class Call>
cudaError_t in_context(Call call) {
  const cudaError_t code = open_context();
  return code != cudaSuccess ? code : call();
}

/// Tags what `make` leaves in `handle`.
template <class Handle, class Make>
cudaError_t tagged(Handle* handle, int device, Make make) {
  const cudaError_t code = in_context(make);
  if (code == cudaSuccess && *handle != nullptr) ledger().tag(*handle, device);
  return code;
}

int device_of(const void* handle) { return ledger().device_of(handle, current); }

void require_same(const void* handle, int device, const char* what) {
  if (device_of(handle) == device) return;
  violation(std::string(what) + " of device " + std::to_string(device_of(handle)) +
            " is used on device " + std::to_string(device));
}

/// Any word of an argument that points into a device's memory counts as a use of it.
void check_launch(const void* kernel, void** arguments, dim3 grid, cudaStream_t stream) {
  require_same(stream, current, "a launch's stream");
  static std::array<std::atomic<unsigned>, kMostDevices> largest;
  if (grid.x > largest.at(current)) {
    note("grid " + std::to_string(current) + " " + std::to_string(largest.at(current) = grid.x));
  }
  thread_local std::map<const void*, std::vector<std::size_t>> known;
  const auto [sizes, is_new] = known.try_emplace(kernel);
  for (std::size_t offset = 0, size = 0; is_new; sizes->second.push_back(size)) {
    if (NEXT(cudaFuncGetParamInfo)(kernel, sizes->second.size(), &offset, &size) == cudaSuccess)
      continue;
    NEXT(cudaGetLastError)();
    break;
  }
  for (const std::size_t size : sizes->second) {
    const auto* const bytes = static_cast<const char*>(*arguments++);
    for (std::uintptr_t at = 0, word = 0; at + sizeof word <= size; at += sizeof word) {
      std::memcpy(&word, bytes + at, sizeof word);
      ledger().check_access(current, word, "a kernel");
    }
  }
}

void check_copy(int device, const void* to, const void* from) {
  for (const void* side : {to, from})
    ledger().check_access(device, Ledger::address(side), "a copy");
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
extern "C" {

int MPI_Comm_split_type(MPI_Comm comm, int, int key, MPI_Info, MPI_Comm* node) {
  return PMPI_Comm_split(comm, this_node(), key, node);
}

// The driver's calls that tell of contexts.

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = has_context ? reinterpret_cast<CUcontext>(&opened.at(current)) : nullptr;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return exists(ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  *flags = 0;
  *active = opened.at(device) ? 1 : 0;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* asked, void** answers,
                                CUdeviceptr at) {
  const CUresult code = NEXT(cuPointerGetAttributes)(count, asked, answers, at);
  for (unsigned k = 0; k < count; ++k) {
    const std::optional<int> device = ledger().device_holding(at);
    if (device && asked[k] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
      *static_cast<int*>(answers[k]) = *device;
  }
  return code;
}

// Devices.

cudaError_t cudaDriverGetVersion(int* version) { return *version = driver(), cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  if (driver() / 1000 < number_switch("TOOLKIT", 0) / 1000) return cudaErrorInsufficientDriver;
  const cudaError_t code = NEXT(cudaGetDeviceCount)(count);
  if (code == cudaSuccess) *count = devices();
  return code;
}

cudaError_t cudaGetDevice(int* device) { return *device = current, cudaSuccess; }

cudaError_t cudaSetDevice(int device) {
  if (!exists(device)) return cudaErrorInvalidDevice;
  current = device;
  return in_context([] { return NEXT(cudaSetDevice)(0); });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* facts, int device) {
  if (!exists(device)) return cudaErrorInvalidDevice;
  const cudaError_t code = NEXT(cudaGetDeviceProperties)(facts, 0);
  facts->uuid.bytes[0] = static_cast<char>(device);
  facts->uuid.bytes[1] = static_cast<char>(this_node());
  facts->multiProcessorCount = multiprocessors(device, facts->multiProcessorCount);
  if (const std::string memory = text_switch("MEMORY"); !memory.empty()) {
    facts->pageableMemoryAccess = 1;
    facts->pageableMemoryAccessUsesHostPageTables = memory == "coherent" ? 1 : 0;
  }
  return code;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const cudaError_t code = NEXT(cudaDeviceGetAttribute)(value, attribute, 0);
  if (attribute == cudaDevAttrMultiProcessorCount) *value = multiprocessors(device, *value);
  return code;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int other) {
  return *can = device != other && has_peer_access() ? 1 : 0, cudaSuccess;
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attribute, int, int) {
  const bool lacks =
      attribute == cudaDevP2PAttrNativeAtomicSupported && text_switch("PEER") == "plain";
  return *value = has_peer_access() && !lacks ? 1 : 0, cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int other, unsigned) {
  return in_context([&] {
    if (other == current || !has_peer_access()) return cudaErrorInvalidDevice;
    return ledger().open_to(current, other) ? cudaSuccess : cudaErrorPeerAccessAlreadyEnabled;
  });
}

// Memory.

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  const cudaError_t code = in_context([&] { return NEXT(cudaMalloc)(memory, bytes); });
  if (code != cudaSuccess) return code;
  ledger().add_memory(*memory, bytes, current, nullptr);
  note("malloc");
  return code;
}

cudaError_t cudaFree(void* memory) {
  if (memory != nullptr) note("free");
  ledger().remove_memory(memory);
  return in_context([&] { return NEXT(cudaFree)(memory); });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* asked) {
  cudaMemPoolProps on_card = *asked;
  on_card.location.id = 0;
  return tagged(pool, asked->location.id, [&] { return NEXT(cudaMemPoolCreate)(pool, &on_card); });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* access,
                                 size_t count) {
  if (!has_peer_access()) return cudaErrorInvalidDevice;
  for (size_t k = 0; k < count; ++k) ledger().open_pool_to(access[k].location.id, pool);
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  const cudaError_t code =
      in_context([&] { return NEXT(cudaMallocFromPoolAsync)(memory, bytes, pool, stream); });
  if (code == cudaSuccess) ledger().add_memory(*memory, bytes, device_of(pool), pool);
  return code;
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  ledger().remove_memory(memory);
  return in_context([&] { return NEXT(cudaFreeAsync)(memory, stream); });
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned flags) {
  return in_context([&] { return NEXT(cudaHostAlloc)(memory, bytes, flags); });
}

cudaError_t cudaFreeHost(void* memory) {
  return in_context([&] { return NEXT(cudaFreeHost)(memory); });
}

cudaError_t cudaHostRegister(void* memory, size_t bytes, unsigned flags) {
  return in_context([&] { return NEXT(cudaHostRegister)(memory, bytes, flags); });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* where, const void* at) {
  const cudaError_t code = in_context([&] { return NEXT(cudaPointerGetAttributes)(where, at); });
  where->device = ledger().device_holding(Ledger::address(at)).value_or(where->device);
  return code;
}

cudaError_t cudaIpcOpenMemHandle(void** memory, cudaIpcMemHandle_t handle, unsigned flags) {
  return in_context([&] { return NEXT(cudaIpcOpenMemHandle)(memory, handle, flags); });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  check_copy(current, to, from);
  return in_context([&] { return NEXT(cudaMemcpy)(to, from, bytes, kind); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  check_copy(device_of(stream), to, from);
  return in_context([&] { return NEXT(cudaMemcpyAsync)(to, from, bytes, kind, stream); });
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream) {
  check_copy(device_of(stream), to, nullptr);
  return in_context([&] { return NEXT(cudaMemsetAsync)(to, byte, bytes, stream); });
}

// Streams, events and launches.

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return tagged(stream, current,
                [&] { return NEXT(cudaStreamCreateWithPriority)(stream, flags, priority); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return in_context([&] { return NEXT(cudaStreamQuery)(stream); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return tagged(event, current, [&] { return NEXT(cudaEventCreateWithFlags)(event, flags); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  require_same(event, device_of(stream), "an event");
  return in_context([&] { return NEXT(cudaEventRecord)(event, stream); });
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  check_launch(kernel, arguments, grid, stream);
  return in_context(
      [&] { return NEXT(cudaLaunchKernel)(kernel, grid, block, arguments, shared_bytes, stream); });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* kernel,
                                void** arguments) {
  check_launch(kernel, arguments, launch->gridDim, launch->stream);
  return in_context([&] { return NEXT(cudaLaunchKernelExC)(launch, kernel, arguments); });
}

#if CUDART_VERSION >= 13000
/// What nvcc makes of CUB's launches.
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t stream) {
  require_same(stream, current, "a launch's stream");
  return in_context([&] {
    return NEXT(__cudaLaunchKernel)(kernel, grid, block, arguments, shared_bytes, stream);
  });
}
#endif

// Graphs.

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph,
                                             unsigned value, unsigned flags) {
  if (driver() < 12040) return cudaErrorCallRequiresNewerDriver;
  return NEXT(cudaGraphConditionalHandleCreate)(handle, graph, value, flags);
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t body,
                                          const cudaGraphNode_t* after,
                                          const cudaGraphEdgeData* edges, size_t count,
                                          cudaStreamCaptureMode mode) {
  constexpr int kIsBody = -1;
  ledger().tag(body, kIsBody);
  return NEXT(cudaStreamBeginCaptureToGraph)(stream, body, after, edges, count, mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return tagged(graph, device_of(stream), [&] {
    const cudaError_t code = NEXT(cudaStreamEndCapture)(stream, graph);
    size_t nodes = 0;
    if (code == cudaSuccess && device_of(*graph) < 0 && driver() < 12080 &&
        NEXT(cudaGraphGetNodes)(*graph, nullptr, &nodes) == cudaSuccess && nodes == 0) {
      violation("an empty conditional body hangs this driver");
    }
    return code;
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* exec, cudaGraph_t graph,
                                          unsigned long long flags) {
  require_same(graph, current, "a graph");
  return tagged(exec, current,
                [&] { return NEXT(cudaGraphInstantiateWithFlags)(exec, graph, flags); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream) {
  require_same(exec, device_of(stream), "a graph");
  return in_context([&] { return NEXT(cudaGraphLaunch)(exec, stream); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t exec) {
  note("graph destroyed");
  return in_context([&] { return NEXT(cudaGraphExecDestroy)(exec); });
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)

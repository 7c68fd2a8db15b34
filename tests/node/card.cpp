// Stands in for CUDA's runtime and driver, as one card that runs no kernels. Its memory is the
// host's, and copies happen at once. shim.cpp makes a node of it.

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <sys/shm.h>

#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "switches.hpp"

// Handles are never freed, as a fork may still name the graph of a capture that has ended.
struct CUgraph_st {
  bool is_open = false;
  std::size_t nodes = 0;
  std::vector<std::function<void()>> host_calls;
  cudaGraph_t itself = this;
};

struct CUstream_st {
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t last = nullptr;
};

struct CUevent_st {
  cudaGraph_t graph = nullptr;
};

namespace {

struct Allocation {
  std::size_t bytes;
  CUmemorytype type;
  int segment;  ///< System V's, for what can be exported.
};

std::mutex mutex;
auto& allocations = *new std::map<const char*, Allocation>;

cudaError_t enter(void* memory, std::size_t bytes, CUmemorytype type, int segment = -1) {
  if (memory == nullptr) return cudaErrorMemoryAllocation;
  const std::lock_guard lock(mutex);
  allocations[static_cast<char*>(memory)] = {bytes, type, segment};
  return cudaSuccess;
}

cudaError_t strike_out(void* memory) {
  const std::lock_guard lock(mutex);
  allocations.erase(static_cast<char*>(memory));
  return cudaSuccess;
}

Allocation allocation_at(const void* pointer) {
  const auto* const at = static_cast<const char*>(pointer);
  const std::lock_guard lock(mutex);
  auto next = allocations.upper_bound(at);
  if (next == allocations.begin() || at >= (--next)->first + next->second.bytes) return {};
  return next->second;
}

bool is_capturing(cudaStream_t stream) {
  return stream != nullptr && stream != cudaStreamLegacy && stream->graph != nullptr &&
         stream->graph->is_open;
}

/// Whether the work went into a graph.
bool add_node(cudaStream_t stream) {
  if (!is_capturing(stream)) return false;
  stream->last = reinterpret_cast<cudaGraphNode_t>(new char);
  ++stream->graph->nodes;
  return true;
}

/// As the environment was when CUDA started.
bool loads_eagerly() {
  static const bool eager = [] {
    const char* const mode = std::getenv("CUDA_MODULE_LOADING");
    return mode != nullptr && std::string_view(mode) == "EAGER";
  }();
  return eager;
}

struct Configuration {
  dim3 grid, block;
  size_t shared_bytes;
  cudaStream_t stream;
};
thread_local Configuration pushed;

template <class T>
cudaError_t answer(T* place, std::type_identity_t<T> value) {
  *place = value;
  return cudaSuccess;
}

}  // namespace

#define SUCCEEDS(function, ...) \
  cudaError_t function(__VA_ARGS__) { return cudaSuccess; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)
extern "C" {

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  *mode = loads_eagerly() ? CU_MODULE_EAGER_LOADING : CU_MODULE_LAZY_LOADING;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* asked, void** answers,
                                CUdeviceptr at) {
  const void* pointer = nullptr;
  std::memcpy(&pointer, &at, sizeof at);
  for (unsigned k = 0; k < count; ++k) {
    *static_cast<unsigned*>(answers[k]) =
        asked[k] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? allocation_at(pointer).type : 0;
  }
  return CUDA_SUCCESS;
}

// The device.

SUCCEEDS(cudaGetLastError)
SUCCEEDS(cudaPeekAtLastError)
SUCCEEDS(cudaSetDevice, int)

cudaError_t cudaDriverGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceCount(int* count) { return loads_eagerly(), answer(count, 1); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* facts, int) {
  *facts = {.name = "Simulated GPU"};
  facts->totalGlobalMem = std::size_t{16} << 30;
  facts->multiProcessorCount = 128;
  facts->maxThreadsPerBlock = 1024;
  facts->sharedMemPerBlockOptin = 200 << 10;
  for (int k = 0; k < 3; ++k) {
    facts->maxThreadsDim[k] = 1024;
    facts->maxGridSize[k] = 1 << 30;
  }
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  return answer(value, attribute == cudaDevAttrComputeCapabilityMajor   ? 9
                       : attribute == cudaDevAttrComputeCapabilityMinor ? 0
                       : attribute == cudaDevAttrMultiProcessorCount    ? 128
                                                                        : 1 << 16);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* low, int* high) {
  return *low = 0, answer(high, -5);
}

// Memory.

SUCCEEDS(cudaMemPoolDestroy, cudaMemPool_t)
SUCCEEDS(cudaMemPoolSetAttribute, cudaMemPool_t, cudaMemPoolAttr, void*)
SUCCEEDS(cudaMemPoolGetAttribute, cudaMemPool_t, cudaMemPoolAttr, void*)

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) {
  return answer(pool, reinterpret_cast<cudaMemPool_t>(new char));
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return answer(free, *total = std::size_t{16} << 30);
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  const int segment = shmget(IPC_PRIVATE, bytes, SHM_R | SHM_W);
  *memory = segment < 0 ? nullptr : shmat(segment, nullptr, 0);
  shmctl(segment, IPC_RMID, nullptr);
  return enter(*memory, bytes, CU_MEMORYTYPE_DEVICE, segment);
}

cudaError_t cudaFree(void* memory) { return strike_out(memory), shmdt(memory), cudaSuccess; }

cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* memory) {
  const int segment = allocation_at(memory).segment;
  std::memcpy(handle, &segment, sizeof segment);
  return segment < 0 ? cudaErrorInvalidValue : cudaSuccess;
}

cudaError_t cudaIpcOpenMemHandle(void** memory, cudaIpcMemHandle_t handle, unsigned) {
  int segment = 0;
  std::memcpy(&segment, &handle, sizeof segment);
  if (rondo::node::number_switch("NO_IPC", 0) != 0) return cudaErrorNotSupported;
  rondo::node::note("import");
  return answer(memory, shmat(segment, nullptr, 0));
}

cudaError_t cudaIpcCloseMemHandle(void* memory) { return shmdt(memory), cudaSuccess; }

cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t, cudaStream_t) {
  return enter(*memory = std::calloc(bytes, 1), bytes, CU_MEMORYTYPE_DEVICE);
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned) {
  return enter(*memory = std::calloc(bytes, 1), bytes, CU_MEMORYTYPE_HOST);
}

cudaError_t cudaFreeHost(void* memory) {
  return strike_out(memory), std::free(memory), cudaSuccess;
}
cudaError_t cudaFreeAsync(void* memory, cudaStream_t) {
  return strike_out(memory), std::free(memory), cudaSuccess;
}

cudaError_t cudaHostRegister(void* memory, size_t bytes, unsigned) {
  return enter(memory, bytes, CU_MEMORYTYPE_HOST);
}

cudaError_t cudaHostUnregister(void* memory) { return strike_out(memory); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* where, const void* at) {
  const CUmemorytype type = allocation_at(at).type;
  return answer(where, {type == CU_MEMORYTYPE_DEVICE ? cudaMemoryTypeDevice
                        : type == CU_MEMORYTYPE_HOST ? cudaMemoryTypeHost
                                                     : cudaMemoryTypeUnregistered});
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  return std::memmove(to, from, bytes), cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  if (!add_node(stream)) std::memmove(to, from, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream) {
  if (!add_node(stream)) std::memset(to, byte, bytes);
  return cudaSuccess;
}

// Streams, events and launches.

SUCCEEDS(cudaStreamDestroy, cudaStream_t)
SUCCEEDS(cudaStreamQuery, cudaStream_t)
SUCCEEDS(cudaStreamSynchronize, cudaStream_t)
SUCCEEDS(cudaEventDestroy, cudaEvent_t)
SUCCEEDS(cudaEventQuery, cudaEvent_t)
SUCCEEDS(cudaFuncSetAttribute, const void*, cudaFuncAttribute, int)

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  return answer(stream, new CUstream_st);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return answer(event, new CUevent_st);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return answer(&event->graph, is_capturing(stream) ? stream->graph : nullptr);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  if (event->graph != nullptr) stream->graph = event->graph;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* facts, const void*) {
  *facts = {};
  facts->maxThreadsPerBlock = 1024;
  facts->ptxVersion = facts->binaryVersion = 90;
  return cudaSuccess;
}

cudaError_t cudaFuncGetParamInfo(const void*, size_t, size_t*, size_t*) {
  return cudaErrorInvalidValue;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void*, int, size_t) {
  return answer(blocks, 8);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int,
                                                                   size_t, unsigned) {
  return answer(blocks, 8);
}

cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t stream) {
  return add_node(stream), cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void*, void**) {
  return add_node(launch->stream), cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* argument) {
  if (!add_node(stream)) return function(argument), cudaSuccess;
  stream->graph->host_calls.emplace_back([=] { function(argument); });
  return cudaSuccess;
}

// What nvcc makes of <<< >>>.

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t bytes, cudaStream_t stream) {
  return pushed = {grid, block, bytes, stream}, 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* bytes,
                                       cudaStream_t* stream) {
  *grid = pushed.grid;
  *block = pushed.block;
  *bytes = pushed.shared_bytes;
  return answer(stream, pushed.stream);
}

cudaError_t __cudaGetKernel(const void** kernel, const void* function) {
  return answer(kernel, function);
}

cudaError_t __cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t stream) {
  return add_node(stream), cudaSuccess;
}

// Graphs.

#if CUDART_VERSION >= 13000
#define EDGES(type) type,
#else
#define EDGES(type)
#endif

SUCCEEDS(cudaThreadExchangeStreamCaptureMode, cudaStreamCaptureMode*)
SUCCEEDS(cudaGraphDestroy, cudaGraph_t)
SUCCEEDS(cudaGraphExecDestroy, cudaGraphExec_t)
SUCCEEDS(cudaGraphExecUpdate, cudaGraphExec_t, cudaGraph_t, cudaGraphExecUpdateResultInfo*)
SUCCEEDS(cudaGraphConditionalHandleCreate, cudaGraphConditionalHandle*, cudaGraph_t, unsigned,
         unsigned)

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return answer(stream, {new CUgraph_st{.is_open = true}});
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t*, const cudaGraphEdgeData*, size_t,
                                          cudaStreamCaptureMode) {
  graph->is_open = true;
  return answer(stream, {graph});
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  stream->graph->is_open = false;
  return answer(graph, stream->graph);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long*, cudaGraph_t* graph,
                                     const cudaGraphNode_t** after,
                                     EDGES(const cudaGraphEdgeData**) size_t* count) {
  *status = is_capturing(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  *graph = stream->graph;
  *after = &stream->last;
  return answer(count, stream->last != nullptr ? 1 : 0);
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t*,
                             EDGES(const cudaGraphEdgeData*) size_t, cudaGraphNodeParams* kind) {
  if (kind->type == cudaGraphNodeTypeConditional)
    kind->conditional.phGraph_out = &(new CUgraph_st)->itself;
  ++graph->nodes;
  return answer(node, reinterpret_cast<cudaGraphNode_t>(new char));
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* nodes,
                                                EDGES(const cudaGraphEdgeData*) size_t, unsigned) {
  return answer(&stream->last, *nodes);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t*, size_t* count) {
  return answer(count, graph->nodes);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* exec, cudaGraph_t graph,
                                          unsigned long long) {
  return answer(exec, reinterpret_cast<cudaGraphExec_t>(new CUgraph_st(*graph)));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t) {
  for (const auto& call : reinterpret_cast<cudaGraph_t>(exec)->host_calls) call();
  return cudaSuccess;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier)

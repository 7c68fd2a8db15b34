#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <cstring>
#include <map>
#include <mutex>

#include "runtime/cuda/check.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace rondo {

int gpu_count() {
  int count = 0;
  return detail::succeeds(cudaGetDeviceCount(&count)) ? count : 0;
}

namespace detail {
namespace {

/// Unlike the runtime's, these calls open no context. The driver is not linked, so that programs
/// start without one.
struct Driver {
  template <class Function>
  static Function* find(const char* name) {
    dlopen("libcuda.so.1", RTLD_LAZY | RTLD_GLOBAL);
    void* const function = dlsym(RTLD_DEFAULT, name);
    if (function == nullptr) fail(ErrorKind::unavailable, "the CUDA driver has no {}", name);
    return reinterpret_cast<Function*>(function);
  }

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define RONDO_FROM_DRIVER(name) decltype(&::name) name = find<decltype(::name)>(#name)
  RONDO_FROM_DRIVER(cuCtxGetCurrent);
  RONDO_FROM_DRIVER(cuDeviceGet);
  RONDO_FROM_DRIVER(cuDevicePrimaryCtxGetState);
  RONDO_FROM_DRIVER(cuModuleGetLoadingMode);
  RONDO_FROM_DRIVER(cuPointerGetAttributes);
#undef RONDO_FROM_DRIVER
};

/// Only where there is a GPU.
const Driver& driver() {
  static const Driver calls;
  return calls;
}

bool has_context_on(int current) {
  CUcontext context = nullptr;
  if (driver().cuCtxGetCurrent(&context) == CUDA_SUCCESS && context != nullptr) return true;
  CUdevice device = 0;
  unsigned flags = 0;
  int active = 0;
  return driver().cuDeviceGet(&device, current) == CUDA_SUCCESS &&
         driver().cuDevicePrimaryCtxGetState(device, &flags, &active) == CUDA_SUCCESS &&
         active != 0;
}

int driver_code() {
  int code = 0;
  return succeeds(cudaDriverGetVersion(&code)) ? code : 0;
}

std::string version_text(int code) { return fmt::format("{}.{}", code / 1000, code % 1000 / 10); }

GpuFacts read_facts(int ordinal) {
  if (ordinal < 0 || ordinal >= gpu_count()) {
    fail(ErrorKind::unavailable, "there is no GPU {}: {}", ordinal,
         gpu_count() == 0 ? why_no_gpu() : fmt::format("this process sees {}", gpu_count()));
  }
  cudaDeviceProp device{};
  RONDO_CUDA(cudaGetDeviceProperties, &device, ordinal);
  const auto extent = [](const int* sizes) { return Extent(sizes[0], sizes[1], sizes[2]); };
  GpuFacts facts{.name = device.name,
                 .memory = device.totalGlobalMem,
                 .multiprocessors = device.multiProcessorCount,
                 .limits = {extent(device.maxGridSize), extent(device.maxThreadsDim),
                            static_cast<unsigned>(device.maxThreadsPerBlock)},
                 .shared_bytes = device.sharedMemPerBlockOptin,
                 .clusters = device.clusterLaunch != 0,
                 .reads_pageable_memory = device.pageableMemoryAccess != 0,
                 .is_coherent = device.pageableMemoryAccess != 0 &&
                                device.pageableMemoryAccessUsesHostPageTables != 0,
                 .registers_host_memory = device.hostRegisterSupported != 0,
                 .pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", device.pciDomainID,
                                            device.pciBusID, device.pciDeviceID)};
  std::memcpy(facts.id.data(), device.uuid.bytes, facts.id.size());
  return facts;
}

struct Whereabouts {
  unsigned type = 0;  ///< A `CUmemorytype`; 0 for pageable memory.
  int ordinal = 0;
};

Whereabouts whereabouts_of(const void* pointer) {
  Whereabouts where;
  std::array asked{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 2> answers{&where.type, &where.ordinal};
  const bool is_known =
      gpu_count() > 0 &&
      driver().cuPointerGetAttributes(asked.size(), asked.data(), answers.data(),
                                      reinterpret_cast<CUdeviceptr>(pointer)) == CUDA_SUCCESS;
  return is_known ? where : Whereabouts{};
}

}  // namespace

void throw_cuda(cudaError_t code, const char* call) {
  cudaGetLastError();
  const char* const cure =
      code == cudaErrorNoKernelImageForDevice
          ? "; build Rondo for this GPU, with -DCMAKE_CUDA_ARCHITECTURES=native"
          : "";
  fail(code == cudaErrorMemoryAllocation ? ErrorKind::out_of_memory : ErrorKind::failure,
       "{} failed: {} ({}){}", call, cudaGetErrorString(code), cudaGetErrorName(code), cure);
}

std::string why_no_gpu() {
  if (driver_code() == 0) return "no CUDA driver was found";
  int count = 0;
  const cudaError_t code = cudaGetDeviceCount(&count);
  if (code == cudaErrorInsufficientDriver && !succeeds(code)) {
    return fmt::format("the driver is for CUDA {}, and Rondo was built with {}", driver_version(),
                       cuda_version());
  }
  return succeeds(code) ? "no GPU is visible" : cudaGetErrorString(code);
}

const GpuFacts& gpu_facts(int ordinal) {
  thread_local std::pair<int, const GpuFacts*> last;  // Each launch asks, and would take the lock.
  if (last.second != nullptr && last.first == ordinal) return *last.second;
  static std::mutex mutex;
  static auto* const known = new std::map<int, GpuFacts>;
  const std::lock_guard lock(mutex);
  auto found = known->find(ordinal);
  if (found == known->end()) found = known->emplace(ordinal, read_facts(ordinal)).first;
  last = {ordinal, &found->second};
  return found->second;
}

std::optional<int> gpu_in_use() {
  int current = 0;
  if (gpu_count() == 0 || !succeeds(cudaGetDevice(&current))) return std::nullopt;
  return has_context_on(current) ? std::optional(current) : std::nullopt;
}

std::optional<int> gpu_holding(const void* pointer) {
  const Whereabouts where = whereabouts_of(pointer);
  return where.type == CU_MEMORYTYPE_DEVICE ? std::optional(where.ordinal) : std::nullopt;
}

bool is_page_locked(const void* memory) {
  return whereabouts_of(memory).type == CU_MEMORYTYPE_HOST;
}

bool register_host_memory(const void* memory, std::size_t bytes) {
  return succeeds(cudaHostRegister(const_cast<void*>(memory), bytes, cudaHostRegisterDefault));
}

void unregister_host_memory(const void* memory) noexcept {
  succeeds(cudaHostUnregister(const_cast<void*>(memory)));
}

bool can_reach(int ordinal, int other) {
  int can = 0;
  return ordinal == other || (succeeds(cudaDeviceCanAccessPeer(&can, ordinal, other)) && can != 0);
}

bool has_peer_atomics(int ordinal, int other) {
  int has = 0;
  return ordinal == other || (succeeds(cudaDeviceGetP2PAttribute(
                                  &has, cudaDevP2PAttrNativeAtomicSupported, ordinal, other)) &&
                              has != 0);
}

bool loads_code_lazily() {
  CUmoduleLoadingMode mode = CU_MODULE_LAZY_LOADING;
  return driver().cuModuleGetLoadingMode(&mode) != CUDA_SUCCESS || mode != CU_MODULE_EAGER_LOADING;
}

std::string why_no_conditionals() {
  constexpr int kLeast = 12040;
  if (driver_code() >= kLeast) return {};
  return fmt::format("the driver is for CUDA {}, and loops in a graph need that of {}",
                     driver_version(), version_text(kLeast));
}

std::string cuda_version() { return version_text(CUDART_VERSION); }

std::string driver_version() { return driver_code() == 0 ? "" : version_text(driver_code()); }

// A failure here would recur, and be reported, in the call that the guard is for.
DeviceGuard::DeviceGuard(Device device) {
  int current = 0;
  if (!device.is_gpu() || !succeeds(cudaGetDevice(&current)) || current == device.ordinal) return;
  const bool was_in_use = has_context_on(current);
  if (succeeds(cudaSetDevice(device.ordinal)) && was_in_use) before_ = current;
}

DeviceGuard::~DeviceGuard() {
  if (before_ >= 0) succeeds(cudaSetDevice(before_));
}

}  // namespace detail
}  // namespace rondo

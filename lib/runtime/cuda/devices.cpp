#include <cuda.h>
#include <dlfcn.h>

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
                 .registers_host_memory = device.hostRegisterSupported != 0,
                 .pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", device.pciDomainID,
                                            device.pciBusID, device.pciDeviceID)};
  std::memcpy(facts.id.data(), device.uuid.bytes, facts.id.size());
  return facts;
}

cudaPointerAttributes attributes_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  if (gpu_count() == 0 || !succeeds(cudaPointerGetAttributes(&attributes, pointer))) return {};
  return attributes;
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
  int driver = 0;
  if (!succeeds(cudaDriverGetVersion(&driver)) || driver == 0) return "no CUDA driver was found";
  int count = 0;
  const cudaError_t code = cudaGetDeviceCount(&count);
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

int current_gpu() {
  int ordinal = 0;
  RONDO_CUDA(cudaGetDevice, &ordinal);
  return ordinal;
}

std::optional<int> gpu_holding(const void* pointer) {
  const cudaPointerAttributes where = attributes_of(pointer);
  if (where.type == cudaMemoryTypeDevice || where.type == cudaMemoryTypeManaged)
    return where.device;
  return std::nullopt;
}

bool is_page_locked(const void* memory) { return attributes_of(memory).type == cudaMemoryTypeHost; }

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

bool loads_code_lazily() {
  const auto query = reinterpret_cast<decltype(&cuModuleGetLoadingMode)>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuModuleGetLoadingMode"));
  CUmoduleLoadingMode mode = CU_MODULE_LAZY_LOADING;
  return query == nullptr || query(&mode) != CUDA_SUCCESS || mode != CU_MODULE_EAGER_LOADING;
}

std::string cuda_version() {
  return fmt::format("{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
}

// A failure here would recur, and be reported, in the call that the guard is for.
DeviceGuard::DeviceGuard(Device device) {
  int current = 0;
  if (!device.is_gpu() || !succeeds(cudaGetDevice(&current)) || current == device.ordinal) return;
  if (succeeds(cudaSetDevice(device.ordinal))) before_ = current;
}

DeviceGuard::~DeviceGuard() {
  if (before_ >= 0) succeeds(cudaSetDevice(before_));
}

}  // namespace detail
}  // namespace rondo

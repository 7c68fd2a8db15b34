#include "rondo/runtime/launch.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"
#include "runtime/preload.hpp"

namespace rondo {

int gpu_count() { return 0; }

namespace detail {
namespace {
[[noreturn]] void unavailable() { fail(ErrorKind::unavailable, "{}", why_no_gpu()); }
}  // namespace

std::string why_no_gpu() { return "Rondo was built without the CUDA toolkit"; }
bool loads_code_lazily() { return false; }
std::string why_no_conditionals() { return {}; }
std::string cuda_version() { return {}; }
std::string driver_version() { return {}; }
std::optional<int> gpu_in_use() { return std::nullopt; }
std::optional<int> gpu_holding(const void*) { return std::nullopt; }
bool is_page_locked(const void*) { return false; }
bool register_host_memory(const void*, std::size_t) { return false; }
void unregister_host_memory(const void*) noexcept {}
bool can_reach(int, int) { return false; }
bool has_peer_atomics(int, int) { return false; }

std::vector<std::jthread> preload_kernels(Device) { unavailable(); }
const GpuFacts& gpu_facts(int) { unavailable(); }
std::shared_ptr<Stream> make_cuda_stream(int, std::optional<CUstream_st*>) { unavailable(); }
void follow(Stream&, CUstream_st*) { unavailable(); }
void launch_on_gpu(Queue&, const LaunchConfig&, const void*, void**, const std::size_t*, Gated) {
  unavailable();
}
int resident_blocks(const Queue&, const void*) { unavailable(); }

DeviceGuard::DeviceGuard(Device device) {
  if (device.is_gpu()) unavailable();
}
DeviceGuard::~DeviceGuard() = default;

}  // namespace detail
}  // namespace rondo

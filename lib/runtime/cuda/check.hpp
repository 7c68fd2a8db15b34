#pragma once

#include <cuda_runtime_api.h>

#include <type_traits>

namespace rondo::detail {

[[noreturn]] void throw_cuda(cudaError_t code, const char* call);

inline void check_cuda(cudaError_t code, const char* call) {
  if (code != cudaSuccess) throw_cuda(code, call);
}

/// For calls whose failure is an answer. It clears the error, which the caller's own
/// `cudaGetLastError` would otherwise find.
inline bool succeeds(cudaError_t code) {
  if (code != cudaSuccess) cudaGetLastError();
  return code == cudaSuccess;
}

/// For kernels of the runtime's own that know of no queue and no gate.
template <class... Parameters>
void launch_on_stream(cudaStream_t stream, dim3 grid, dim3 block, void (*kernel)(Parameters...),
                      std::type_identity_t<Parameters>... values) {
  void* arguments[] = {static_cast<void*>(&values)..., nullptr};
  check_cuda(
      cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, arguments, 0, stream),
      "a kernel's launch");
}

/// Lets this thread make calls that a capture of its own forbids, for the life of the object.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace rondo::detail

#define RONDO_CUDA(function, ...) ::rondo::detail::check_cuda(function(__VA_ARGS__), #function)

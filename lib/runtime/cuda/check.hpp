#pragma once

#include <cuda_runtime_api.h>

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

#include "runtime/cuda/cuda_stream.hpp"

namespace rondo::detail {
namespace {

__global__ void set_condition(cudaGraphConditionalHandle handle, const int* flag) {
  cudaGraphSetConditional(handle, *flag);
}

}  // namespace

void launch_set_condition(cudaStream_t stream, cudaGraphConditionalHandle handle, const int* flag) {
  void* arguments[] = {&handle, &flag};
  RONDO_CUDA(cudaLaunchKernel, set_condition, 1, 1, arguments, 0, stream);
}

}  // namespace rondo::detail

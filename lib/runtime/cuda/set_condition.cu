#include "runtime/cuda/cuda_stream.hpp"

namespace rondo::detail {
namespace {

__global__ void set_condition(cudaGraphConditionalHandle handle, const int* flag) {
  cudaGraphSetConditional(handle, *flag);
}

__global__ void do_nothing() {}

}  // namespace

void launch_set_condition(cudaStream_t stream, cudaGraphConditionalHandle handle, const int* flag) {
  launch_on_stream(stream, 1, 1, set_condition, handle, flag);
}

void launch_nothing(cudaStream_t stream) { launch_on_stream(stream, 1, 1, do_nothing); }

}  // namespace rondo::detail

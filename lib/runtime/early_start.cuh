#pragma once

// Programmatic dependent launch, for kernels that are launched with `Gated::early`.

namespace rondo::detail {

/// Waits for the kernel before this one. Until then a thread may write nothing, and read only what
/// no kernel of its graph writes.
__device__ inline void await_predecessor() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

/// Lets the next kernel's blocks take their places. Not for a kernel that may wait for another
/// worker: on a shared GPU, they could take that worker's.
__device__ inline void admit_successor() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

}  // namespace rondo::detail

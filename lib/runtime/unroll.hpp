#pragma once

/// `#pragma unroll` in code that the host's compiler also sees.
#ifdef __CUDA_ARCH__
#define RONDO_UNROLL _Pragma("unroll")
#else
#define RONDO_UNROLL
#endif

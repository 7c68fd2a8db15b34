#pragma once

// Include this from a kernel file that most solves need, to have it preloaded: see preload.hpp.

#ifdef __CUDACC__
#include "runtime/preload.hpp"

namespace rondo::detail {
namespace {

__global__ void kernel_of_this_file() {}
const PreloadedFile this_file(kernel_of_this_file);

}  // namespace
}  // namespace rondo::detail
#endif

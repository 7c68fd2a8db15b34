#include "runtime/trace.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <fmt/core.h>
#include <nvtx3/nvToolsExt.h>

namespace rondo::detail {

TraceRange::TraceRange(const char* name, int number) {
  nvtxRangePushA(number < 0 ? name : fmt::format("{} {}", name, number).c_str());
}

TraceRange::~TraceRange() { nvtxRangePop(); }

}  // namespace rondo::detail

#else

namespace rondo::detail {

TraceRange::TraceRange(const char*, int) {}

TraceRange::~TraceRange() = default;

}  // namespace rondo::detail
#endif

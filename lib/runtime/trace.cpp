#include "runtime/trace.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <fmt/core.h>
#include <nvtx3/nvToolsExt.h>

#include <mutex>

namespace rondo::detail {

TraceRange::TraceRange(const char* name, int number) {
  // NVTX starts at its first call, and rewrites its table of functions without a lock.
  static std::once_flag started;
  std::call_once(started, nvtxInitialize, nullptr);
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

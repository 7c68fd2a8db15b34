#pragma once

namespace rondo::detail {

/// An NVTX range of this thread, for the life of the object. Nothing without the CUDA toolkit.
class TraceRange {
 public:
  /// A `number`, such as a level's, follows the name.
  explicit TraceRange(const char* name, int number = -1);
  ~TraceRange();  // NOLINT(performance-trivially-destructible)
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
};

}  // namespace rondo::detail

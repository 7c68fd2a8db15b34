#include "solver/intake.hpp"

#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {

void Intake::follow_caller() {
  if (worker_.device().is_gpu()) follow(*stream_of(worker_.queue()), callers_);
}

bool Intake::is_at_hand(const void* array, const char* name) const {
  if (array == nullptr) reject("{} is a null pointer", name);
  if (!worker_.device().is_gpu()) return true;
  const std::optional<int> gpu = gpu_holding(array);
  if (gpu && *gpu != worker_.device().ordinal) {
    reject("{} is on GPU {}, but its rows are on GPU {}; give a block for each GPU, or host arrays",
           name, *gpu, worker_.device().ordinal);
  }
  return gpu.has_value();
}

}  // namespace rondo::detail

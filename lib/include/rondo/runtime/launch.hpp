#pragma once

// Include this from kernel files only: see rondo_kernel_sources.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "rondo/runtime/buffer.hpp"
#include "rondo/runtime/launch_config.hpp"
#include "rondo/runtime/pulse.hpp"
#include "rondo/runtime/queue.hpp"

namespace rondo {
namespace detail {

inline constexpr int kBlock = 256;

/// Whether a kernel checks its `Gate`. One that does not goes into an IF node where it must. An
/// `early` one does, and in a graph may start before the one before it ends: see early_start.cuh.
enum class Gated { no, yes, early };

/// The `arguments` end with a null, and have these `sizes`.
RONDO_API void launch_on_gpu(Queue& queue, const LaunchConfig& config, const void* kernel,
                             void** arguments, const std::size_t* sizes, Gated gated);
/// Calls `call(stream)`, which returns a CUDA error code, with the queue's device current. The work
/// runs whatever a latch says.
RONDO_API void call_on_stream(Queue& queue, const char* name,
                              const std::function<int(CUstream_st*)>& call);
RONDO_API void check_host_launch(const LaunchConfig& config);
[[noreturn]] RONDO_API void refuse_kernel_pointer();
[[noreturn]] RONDO_API void refuse_host_code();
/// The blocks of `kBlock` threads of this kernel that the device runs at once.
RONDO_API int resident_blocks(const Queue& queue, const void* kernel);

template <class T>
auto as_argument(T&& argument) {
  if constexpr (requires { argument.view(); }) {
    return argument.view();
  } else {
    return std::decay_t<T>(std::forward<T>(argument));
  }
}

template <class... Parameters>
void launch_pointer(Queue& queue, const LaunchConfig& config, Gated gated,
                    void (*kernel)(Parameters...), std::type_identity_t<Parameters>... values) {
  void* arguments[] = {static_cast<void*>(&values)..., nullptr};
  const std::size_t sizes[] = {sizeof(Parameters)..., 0};  // NOLINT(bugprone-sizeof-expression)
  launch_on_gpu(queue, config, reinterpret_cast<const void*>(kernel), arguments, sizes, gated);
}

#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Kernel, class... Args>
RONDO_HD void invoke_kernel(const LaunchConfig& config, const Kernel& kernel, const Args&... args) {
  if constexpr (requires { kernel(config, args...); }) {
    kernel(config, args...);
  } else {
    kernel(args...);
  }
}

#ifdef __CUDACC__
template <class Kernel, class... Args>
__global__ void functor_kernel(Gate gate, LaunchConfig config, Kernel kernel, Args... args) {
  if (gate.open()) invoke_kernel(config, kernel, args...);
}

template <class Body>
__global__ void __launch_bounds__(kBlock)
    for_each_kernel(Gate gate, std::int64_t count, Body body) {
  if (!gate.open()) return;
  const std::int64_t stride = std::int64_t{gridDim.x} * kBlock;
  for (std::int64_t i = std::int64_t{blockIdx.x} * kBlock + threadIdx.x; i < count; i += stride) {
    body(i);
  }
}

template <class Step>
__global__ void single_kernel(Gate gate, Step step) {
  if (gate.open()) step();
}

/// A grid of `kBlock`-thread blocks for a kernel that strides over `count` items: one wave at most.
template <auto Kernel>
LaunchConfig one_wave(const Queue& queue, std::int64_t count) {
  const int resident = resident_blocks(queue, reinterpret_cast<const void*>(Kernel));
  return LaunchConfig::covering(std::min(count, std::int64_t{resident} * kBlock), kBlock);
}

template <class Kernel>
inline constexpr bool kDeviceOnly = __nv_is_extended_device_lambda_closure_type(Kernel);
#else
template <class Kernel>
inline constexpr bool kDeviceOnly = false;
#endif

template <class Task>
void submit_gated(Queue& queue, Gate gate, Task task) {
  if (queue.device().is_gpu()) refuse_host_code();
  submit_host(queue, [gate, task = std::move(task)] {
    if (gate.open()) task();
  });
}

/// Runs `step()` on one thread of the device, for arithmetic on scalars.
template <class Step>
void single(Queue& queue, Gate gate, Step step) {
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    return launch_pointer(queue, {}, Gated::yes, single_kernel<Step>, gate, step);
  }
#endif
  submit_gated(queue, gate, std::move(step));
}

template <class Step>
void single(Queue& queue, Step step) {
  single(queue, gate_of(queue), std::move(step));
}

template <class Kernel, class... Args>
void launch_functor(Queue& queue, const LaunchConfig& config, Kernel kernel, Args... args) {
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    return launch_pointer(queue, config, Gated::yes, functor_kernel<Kernel, Args...>,
                          gate_of(queue), config, kernel, args...);
  }
#endif
  if constexpr (kDeviceOnly<Kernel>) {
    refuse_kernel_pointer();
  } else {
    check_host_launch(config);
    submit_gated(queue, gate_of(queue), [=] {
      LaunchConfig thread = config;
      for (thread.host_thread = 0; thread.host_thread < config.thread_count();
           ++thread.host_thread) {
        invoke_kernel(thread, kernel, args...);
      }
    });
  }
}

template <class... Parameters, class... Args>
void launch_global(Queue& queue, const LaunchConfig& config, void (*kernel)(Parameters...),
                   Args... args) {
  if (!queue.device().is_gpu()) refuse_kernel_pointer();
  if constexpr (sizeof...(Parameters) == sizeof...(Args) + 1) {
    launch_pointer(queue, config, Gated::no, kernel, config, args...);
  } else {
    launch_pointer(queue, config, Gated::no, kernel, args...);
  }
}

}  // namespace detail

/// Enqueues a kernel, or adds it to the graph that the queue is recording. The kernel is a RONDO_HD
/// functor or, on a GPU, a `__global__` function; either may take the configuration before `args`.
/// A `Buffer` or a `Pinned` among the arguments arrives as a `View`.
template <class Kernel, class... Args>
void launch(Queue& queue, const LaunchConfig& config, Kernel kernel, Args&&... args) {
  if constexpr (std::is_pointer_v<Kernel>) {
    detail::launch_global(queue, config, kernel, detail::as_argument(std::forward<Args>(args))...);
  } else {
    detail::launch_functor(queue, config, kernel, detail::as_argument(std::forward<Args>(args))...);
  }
}

/// Describes a launch now. Calling the result with a queue submits it, any number of times.
template <class Kernel, class... Args>
[[nodiscard]] auto describe_launch(const LaunchConfig& config, Kernel kernel, Args&&... args) {
  return [config, kernel, ... values = detail::as_argument(std::forward<Args>(args))](
             Queue& queue) { launch(queue, config, kernel, values...); };
}

/// Calls `body(i)` for every i below `count`, in any order.
template <class Body>
void for_each(Queue& queue, std::int64_t count, Body body) {
  if (count <= 0) return;
  const detail::Gate gate = detail::gate_of(queue);
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    constexpr auto kernel = detail::for_each_kernel<Body>;
    return detail::launch_pointer(queue, detail::one_wave<kernel>(queue, count), detail::Gated::yes,
                                  kernel, gate, count, body);
  }
#endif
  detail::submit_gated(queue, gate, [count, body] { detail::for_each_pulsing(count, body); });
}

}  // namespace rondo

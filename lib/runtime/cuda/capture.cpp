// Stream capture, conditional nodes and executable graphs.

#include <span>

#include "runtime/cuda/cuda_stream.hpp"
#include "runtime/fail.hpp"
#include "runtime/gpu.hpp"

namespace rondo::detail {
namespace {

// In any other mode, one worker's capture would forbid another's allocation.
constexpr cudaStreamCaptureMode kMode = cudaStreamCaptureModeThreadLocal;
// A call that the thread's capture forbids then spoils the outermost capture alone.
constexpr cudaStreamCaptureMode kBodyMode = cudaStreamCaptureModeRelaxed;

struct CudaRecording : Recording {
  [[nodiscard]] std::unique_ptr<Executable> instantiate() const override;

  CudaOwner<cudaGraph_t, cudaGraphDestroy> graph;
  /// CUDA frees the graph of a capture that fails, even if it is the body of a conditional node.
  /// Destroying the graph around it would free it again.
  bool lost_a_body = false;
};

cudaGraph_t graph_of(const Recording& recording) {
  return static_cast<const CudaRecording&>(recording).graph.get();
}

class CudaExecutable : public Executable {
 public:
  explicit CudaExecutable(const Recording& recording) {
    const DeviceGuard guard(recording.device);
    cudaGraphExec_t exec = nullptr;
    RONDO_CUDA(cudaGraphInstantiateWithFlags, &exec, graph_of(recording),
               cudaGraphInstantiateFlagUseNodePriority);
    exec_.reset(exec);
  }

  bool update(const Recording& recording) override {
    const DeviceGuard guard(recording.device);
    cudaGraphExecUpdateResultInfo result{};
    return succeeds(cudaGraphExecUpdate(exec_.get(), graph_of(recording), &result));
  }

  void launch(Stream& stream) override {
    const DeviceGuard guard(stream.device);
    RONDO_CUDA(cudaGraphLaunch, exec_.get(), on_gpu(stream).current());
  }

 private:
  CudaOwner<cudaGraphExec_t, cudaGraphExecDestroy> exec_;
};

std::unique_ptr<Executable> CudaRecording::instantiate() const {
  return std::make_unique<CudaExecutable>(*this);
}

/// The graph that a stream is capturing, and the nodes that its next one will follow.
struct Frontier {
  cudaGraph_t graph = nullptr;
  std::span<const cudaGraphNode_t> nodes;
};

// CUDA 13 added edge data to the next three calls.
Frontier frontier_of(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* nodes = nullptr;
  std::size_t count = 0;
#if CUDART_VERSION >= 13000
  RONDO_CUDA(cudaStreamGetCaptureInfo, stream, &status, nullptr, &graph, &nodes, nullptr, &count);
#else
  RONDO_CUDA(cudaStreamGetCaptureInfo, stream, &status, nullptr, &graph, &nodes, &count);
#endif
  if (status != cudaStreamCaptureStatusActive) {
    throw_cuda(cudaErrorStreamCaptureInvalidated, "the capture");
  }
  return {graph, {nodes, count}};
}

cudaGraphNode_t append_node(cudaStream_t stream, cudaGraphNodeParams& parameters) {
  const auto [graph, after] = frontier_of(stream);
  cudaGraphNode_t node = nullptr;
  constexpr auto kReplace = cudaStreamSetCaptureDependencies;
#if CUDART_VERSION >= 13000
  RONDO_CUDA(cudaGraphAddNode, &node, graph, after.data(), nullptr, after.size(), &parameters);
  RONDO_CUDA(cudaStreamUpdateCaptureDependencies, stream, &node, nullptr, 1, kReplace);
#else
  RONDO_CUDA(cudaGraphAddNode, &node, graph, after.data(), after.size(), &parameters);
  RONDO_CUDA(cudaStreamUpdateCaptureDependencies, stream, &node, 1, kReplace);
#endif
  return node;
}

cudaGraphConditionalHandle create_condition(cudaStream_t stream) {
  if (const std::string why = why_no_conditionals(); !why.empty()) {
    fail(ErrorKind::unavailable, "a loop cannot be captured: {}", why);
  }
  cudaGraphConditionalHandle handle = 0;
  RONDO_CUDA(cudaGraphConditionalHandleCreate, &handle, frontier_of(stream).graph, 0, 0);
  return handle;
}

}  // namespace

std::shared_ptr<Recording> CudaStream::record(const std::function<void()>& work) {
  const DeviceGuard guard(device);
  auto result = std::make_shared<CudaRecording>();
  result->device = device;
  if (base_ == nullptr || base_ == cudaStreamLegacy) {
    bodies_.push_back({create_stream(Priority::high), nullptr, false});
  }
  cudaStream_t root = current();
  const auto end = [&] {
    cudaGraph_t graph = nullptr;
    const cudaError_t code = cudaStreamEndCapture(root, &graph);
    if (!result->lost_a_body) result->graph.reset(graph);
    bodies_.clear();
    return code;
  };

  RONDO_CUDA(cudaStreamBeginCapture, root, kMode);
  const Scoped into(recording, result.get());
  try {
    work();
    unlatched_native();
  } catch (...) {
    while (current() != root) succeeds(end_body());
    succeeds(end());
    throw;
  }
  check_cuda(end(), "the capture");
  if (result->lost_a_body) throw_cuda(cudaErrorStreamCaptureInvalidated, "the capture");
  return result;
}

void CudaStream::embed(const Recording& child) {
  const DeviceGuard guard(device);
  cudaGraphNodeParams parameters{};
  parameters.type = cudaGraphNodeTypeGraph;
  parameters.graph.graph = graph_of(child);
  append_node(latched_native(), parameters);
}

void CudaStream::open_body(cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type) {
  cudaGraphNodeParams parameters{};
  parameters.type = cudaGraphNodeTypeConditional;
  parameters.conditional.handle = handle;
  parameters.conditional.type = type;
  parameters.conditional.size = 1;
  cudaGraphNode_t node = append_node(current(), parameters);
  OwnedStream stream = create_stream(is_fork ? Priority::low : Priority::high);
  RONDO_CUDA(cudaStreamBeginCaptureToGraph, stream.get(), parameters.conditional.phGraph_out[0],
             nullptr, nullptr, 0, kBodyMode);
  bodies_.push_back({std::move(stream), node, type == cudaGraphCondTypeIf});
  recording->has_conditional = true;
}

cudaError_t CudaStream::end_body() {
  cudaGraph_t graph = nullptr;
  const cudaError_t code = cudaStreamEndCapture(current(), &graph);
  bodies_.pop_back();
  if (code != cudaSuccess && recording != nullptr) {
    static_cast<CudaRecording*>(recording)->lost_a_body = true;
  }
  return code;
}

void CudaStream::close_body() {
  cudaGraphNode_t node = bodies_.back().node;
  // An empty body hangs drivers before 12.8.
  if (frontier_of(current()).nodes.empty()) launch_nothing(current());
  check_cuda(end_body(), "the capture of a loop's body");
  const auto after = frontier_of(current()).nodes;
  if (after.size() != 1 || after[0] != node) {
    reject(
        "a loop's body used a CUDA stream from outside it; call Queue::native() before each use");
  }
}

void CudaStream::record_while(const int*, const std::function<void(ConditionHandle)>& before,
                              const std::function<void(ConditionHandle)>& body) {
  const DeviceGuard guard(device);
  const cudaGraphConditionalHandle handle = create_condition(unlatched_native());
  before(handle);
  const std::size_t outside = bodies_.size();
  open_body(handle, cudaGraphCondTypeWhile);
  try {
    body(handle);
  } catch (...) {
    while (bodies_.size() > outside) succeeds(end_body());
    throw;
  }
  close_body();
}

cudaStream_t CudaStream::latched_native() {
  if (gate.latch != nullptr && (bodies_.empty() || !bodies_.back().is_if)) {
    const DeviceGuard guard(device);
    const cudaGraphConditionalHandle handle = create_condition(current());
    launch_set_condition(current(), handle, gate.latch);
    open_body(handle, cudaGraphCondTypeIf);
  }
  return current();
}

cudaStream_t CudaStream::unlatched_native() {
  if (!bodies_.empty() && bodies_.back().is_if) {
    const DeviceGuard guard(device);
    close_body();
  }
  return current();
}

}  // namespace rondo::detail

#pragma once

// Include this from kernel files only: see rondo_kernel_sources.

#include <span>
#include <type_traits>
#include <vector>

#include "rondo/comm/combine.hpp"
#include "rondo/comm/local_reduce.hpp"
#include "rondo/comm/ranges.hpp"
#include "rondo/runtime/error.hpp"

namespace rondo {

template <class T>
class ReduceWorkspace;

namespace detail {

template <class T, class Op>
struct Store {
  T* output;
  Op op;
  T initial;
  RONDO_HD void operator()(const T& total) const { *output = op(initial, total); }
};

template <class T, class Op>
struct Append {
  T* total;
  const T* next;
  Op op;
  RONDO_HD void operator()() const { *total = op(*total, *next); }
};

template <class T, class Range, class Op>
void reduce_own(Worker& worker, const Range& range, Op op, T identity, View<std::byte> scratch,
                T* out, T*) {
  local_reduce(worker.queue(), as_argument(range), op, identity, scratch, out);
}

template <class T, class U, class Function, class Op>
void reduce_own(Worker& worker, const FromHost<U, Function>& range, Op op, T identity,
                View<std::byte> scratch, T* out, T* spare) {
  Queue& queue = worker.queue();
  const auto reduce_chunk = [&](View<const U> chunk, T* into) {
    local_reduce(queue, transformed(chunk, range.function), op, identity, scratch, into);
  };
  reduce_chunk({}, out);
  range.feed->for_each_chunk(range.host, [&](View<const U> chunk, std::size_t) {
    reduce_chunk(chunk, spare);
    single(queue, Append<T, Op>{out, spare, op});
  });
  worker.barrier();  // Pinning memory may wait for a shared GPU, so nobody may wait on it yet.
}

}  // namespace detail

/// The memory that a worker's reductions to a T need. One serves any number of them in turn.
template <class T>
class ReduceWorkspace {
 public:
  explicit ReduceWorkspace(Worker& worker)
      : worker_(&worker),
        slots_(worker.queue(), worker.team_size() + 1),
        scratch_(worker.queue(), detail::reduce_scratch_bytes(worker.device(), sizeof(T))) {}

  /// See `rondo::reduce`.
  template <class Input, class Op>
  void reduce(const Input& input, T* output, Op op, T initial, T identity) {
    detail::reduce_own(*worker_, input, op, identity, scratch_.view(),
                       slots_.data() + worker_->id(), slots_.data() + worker_->team_size());
    detail::combine(*worker_, slots_.data(), op, detail::Store<T, Op>{output, op, initial});
  }

 private:
  Worker* worker_;
  Buffer<T> slots_;
  Buffer<std::byte> scratch_;
};

/// Collective and asynchronous: `*output = initial op (every worker's input, in worker order)`, on
/// every worker's device. `op` is associative, and commutative unless it comes from `in_order`.
/// This form allocates nothing, so it can be captured.
template <class T, class Input, class Op>
void reduce(ReduceWorkspace<T>& workspace, const Input& input, T* output, Op op,
            std::type_identity_t<T> initial, std::type_identity_t<T> identity) {
  workspace.reduce(input, output, detail::canonical(op), initial, identity);
}

template <class T, class Input, class Op>
void reduce(ReduceWorkspace<T>& workspace, const Input& input, T* output, Op op,
            std::type_identity_t<T> initial) {
  using Known = decltype(detail::canonical(op));
  rondo::reduce(workspace, input, output, op, initial, detail::known_identity<T, Known>());
}

/// The initial value is the identity: zero for a sum.
template <class T, class Input, class Op = Plus>
void reduce(ReduceWorkspace<T>& workspace, const Input& input, T* output, Op op = {}) {
  const T identity = detail::known_identity<T, decltype(detail::canonical(op))>();
  rondo::reduce(workspace, input, output, op, identity, identity);
}

/// The same, with a workspace of its own. `rest` is the operator, the initial value and the
/// identity, or the first few of them.
template <class T, class Input, class... Rest>
void reduce(Worker& worker, const Input& input, T* output, Rest... rest) {
  ReduceWorkspace<T> workspace(worker);
  rondo::reduce(workspace, input, output, rest...);
}

/// The same, called once by each rank, outside `Team::run`, with an input and an output for each
/// of its workers. The results are ready in the order of those workers' queues.
template <class T, class Input, class... Rest>
void reduce(Team& team, const std::vector<Input>& inputs, const std::vector<T*>& outputs,
            Rest... rest) {
  detail::enqueue_on_workers(team, [&](Worker& worker) {
    if (std::ssize(inputs) != team.local_workers() || outputs.size() != inputs.size()) {
      throw Error(ErrorKind::invalid_input,
                  "reduce needs an input and an output for each of the rank's workers");
    }
    ReduceWorkspace<T> workspace(worker);
    worker.barrier();
    rondo::reduce(workspace, inputs[worker.local_id()], outputs[worker.local_id()], rest...);
  });
}

}  // namespace rondo

#pragma once

// Sums fused into the kernels that make their terms. Include this from kernel files only.

#include <cstdint>
#include <functional>
#include <utility>

#ifdef __CUDACC__
#include <cub/block/block_reduce.cuh>

#include "comm/peer/words.cuh"
#endif

#include "comm/binned_sum.hpp"
#include "comm/sum_workspace.hpp"
#include "rondo/comm/combine.hpp"

namespace rondo::detail {

template <int N>
using Sums = Values<double, N>;

/// An accumulator says how terms are added up: its `Partial` results, how to `add` terms to one,
/// how to `Merge` two, and the `total` of one. This one adds doubles, in an order that is fixed for
/// a given device and partition.
template <int N>
struct PlainSum {
  using Partial = Sums<N>;
  using Merge = Plus;
  using WithFlag = PlainSum<N + 1>;
  static constexpr int kTerms = N;
  static constexpr bool kPlain = true;

  RONDO_HD static Partial zero() { return {}; }
  RONDO_HD static void add(Partial& partial, const Sums<N>& terms) {
    for (int k = 0; k < N; ++k) partial[k] += terms[k];
  }
  RONDO_HD static Sums<N> total(const Partial& partial) { return partial; }
};

/// Calls `work` with the accumulator that the workspace's sums of N terms use.
template <int N, class Work>
void with_accumulator(const SumWorkspace& workspace, Work work) {
  static_assert(N <= kMostSums);
  workspace.reproducible() ? work(BinnedSum<N>{}) : work(PlainSum<N>{});
}

template <class Accumulator, class Then>
struct TotalThen {
  Then then;
  RONDO_HD void operator()(const typename Accumulator::Partial& partial) const {
    then(Accumulator::total(partial));
  }
};

#ifdef __CUDACC__
/// For the block's first thread. A barrier must come between two calls.
template <int N>
__device__ Sums<N> block_total(const Sums<N>& mine) {
  using BlockReduce = cub::BlockReduce<Sums<N>, kBlock>;
  __shared__ typename BlockReduce::TempStorage storage;
  return BlockReduce(storage).Reduce(mine, Plus{});
}

/// One at a time, as unrolled this would be most of the code of a kernel file. They rotate past
/// the first place, because an index that varies would put them all in local memory.
template <int N>
__device__ Values<Bins, N> block_total(Values<Bins, N> mine) {
  using BlockReduce = cub::BlockReduce<Bins, kBlock>;
  __shared__ typename BlockReduce::TempStorage storage;
#pragma unroll 1
  for (int k = 0; k < N; ++k) {
    const Bins total =
        BlockReduce(storage).Reduce(mine[0], [](Bins a, const Bins& b) { return a.add(b), a; });
#pragma unroll
    for (int next = 1; next < N; ++next) mine[next - 1] = mine[next];
    mine[N - 1] = total;
    __syncthreads();
  }
  return mine;
}
#endif

/// A `then` with a `flag()` gets one total more: the count of workers whose flag is set. It is
/// asked once a kernel, and travels with the sums.
template <class Then>
concept Flagging = requires(const Then& then) {
  then.flag();
};

/// The accumulator of what a worker sends.
template <class Accumulator, class Then>
using Sent = std::conditional_t<Flagging<Then>, typename Accumulator::WithFlag, Accumulator>;

/// Where a kernel leaves its sum. Several kernels may add to one sum, in turn.
template <class Accumulator, class Then>
struct SumSink {
  using Partial = typename Accumulator::Partial;
  using Message = typename Sent<Accumulator, Then>::Partial;

  Partial* blocks;
  unsigned* ticket;
  Message* slot;
  bool continues;            ///< An earlier kernel has left its part in `slot`.
  bool finishes;             ///< No other kernel has a part, so `then` is called here.
  const peer::Links* links;  ///< If other workers have parts, which this kernel then fetches.
  TotalThen<Sent<Accumulator, Then>, Then> then;

  /// From one thread: the worker's part so far, given the kernel's.
  RONDO_HD Message part_with(const Partial& partial) const {
    Message part{};
    if constexpr (Flagging<Then>) {
      Sums<Accumulator::kTerms + 1> flag{};
      flag[Accumulator::kTerms] = then.then.flag() ? 1 : 0;
      Accumulator::WithFlag::add(part, flag);
    }
    for (int k = 0; k < Accumulator::kTerms; ++k) part[k] = partial[k];
    return continues ? typename Sent<Accumulator, Then>::Merge{}(*slot, part) : part;
  }

  RONDO_HD void deliver(const Partial& partial) const { hand_on(part_with(partial)); }

  RONDO_HD void hand_on(const Message& partial) const {
    if constexpr (Accumulator::kPlain) {
      if (finishes) return then(partial);
    }
    *slot = partial;
  }

#ifdef __CUDACC__
  /// From every thread of the grid, as its last act. The last block to finish adds all the blocks'
  /// sums, in their order; so by then, every block has passed the gate that `then` may close.
  __device__ void collect(Partial mine) const {
    const typename Accumulator::Merge merge;
    mine = block_total(mine);
    if (gridDim.x > 1) {
      bool last = false;
      if (threadIdx.x == 0) {
        blocks[blockIdx.x] = mine;
        __threadfence();
        last = atomicInc(ticket, gridDim.x - 1) == gridDim.x - 1;
        if (last) __threadfence();
      }
      if (__syncthreads_or(last) == 0) return;
      mine = Accumulator::zero();
      for (unsigned block = threadIdx.x; block < gridDim.x; block += kBlock) {
        mine = merge(mine, blocks[block]);
      }
      mine = block_total(mine);
    }
    Message part = threadIdx.x == 0 ? part_with(mine) : Message{};
    if constexpr (Accumulator::kPlain) {
      if (links != nullptr) part = peer::add_over_team(*links, part);
    }
    if (threadIdx.x == 0) hand_on(part);
  }
#endif
};

/// Adds operations to a group that is about to start.
using Along = std::function<void(Communicator::Group&)>;

/// One sum over the team, from its kernels to its `then`.
template <class Accumulator, class Then>
class TeamSum {
 public:
  using Sink = SumSink<Accumulator, Then>;
  using Message = typename Sink::Message;
  using Merge = typename Sent<Accumulator, Then>::Merge;

  /// With `overlaps`, it ends in `finish_during`.
  TeamSum(SumWorkspace& workspace, Then then, bool overlaps = false)
      : workspace_(workspace),
        then_{then},
        links_(Accumulator::kPlain && !overlaps ? links_of(workspace.worker()) : nullptr) {}

  /// For the next kernel that adds to the sum.
  Sink sink(bool is_last) {
    const Worker& worker = workspace_.worker();
    return {workspace_.blocks<typename Accumulator::Partial>(),
            workspace_.ticket(),
            workspace_.slots<Message>() + worker.id(),
            std::exchange(begun_, true),
            is_last && finishes_in_kernel(),
            is_last ? links_ : nullptr,
            then_};
  }

  /// After the last kernel.
  void finish() {
    if (links_ != nullptr) ++stream_of(workspace_.worker().queue())->stats->sums_in_kernels;
    if (finishes_in_kernel()) return;
    combine(workspace_.worker(), workspace_.slots<Message>(), Merge{}, then_);
  }

  /// The same, with `work(along)` in between: it must start the all-reduce that `along` adds to a
  /// group, if there is one.
  void finish_during(const std::function<void(const Along&)>& work) {
    Worker& worker = workspace_.worker();
    if constexpr (kNative<Message, Merge>) {
      if (worker.team_size() > 1) {
        const View<Message> mine(workspace_.slots<Message>() + worker.id(), 1);
        work([&](Communicator::Group& group) { group.all_reduce(mine, mine, Merge{}); });
        return single(worker.queue(),
                      FoldThen<Message, Merge, decltype(then_)>{mine.data(), 1, {}, then_});
      }
    }
    finish();
    work(nullptr);
  }

 private:
  /// Not where bits must not depend on the team: then the same kernel always computes the scalars.
  [[nodiscard]] bool finishes_in_kernel() const {
    return Accumulator::kPlain && (workspace_.worker().team_size() == 1 || links_ != nullptr);
  }

  SumWorkspace& workspace_;
  TotalThen<Sent<Accumulator, Then>, Then> then_;
  const peer::Links* links_;
  bool begun_ = false;
};

#ifdef __CUDACC__
template <class Accumulator, class Body, class Sink>
__global__ void __launch_bounds__(kBlock)
    sum_kernel(Gate gate, std::int64_t count, Body body, Sink sink) {
  if (!gate.open()) return;
  auto partial = Accumulator::zero();
  const std::int64_t stride = std::int64_t{gridDim.x} * kBlock;
  for (std::int64_t i = std::int64_t{blockIdx.x} * kBlock + threadIdx.x; i < count; i += stride) {
    Accumulator::add(partial, body(i));
  }
  sink.collect(partial);
}
#endif

template <class Accumulator, class Body, class Then>
void add_up(Queue& queue, std::int64_t count, Body body, SumSink<Accumulator, Then> sink) {
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    constexpr auto kernel = sum_kernel<Accumulator, Body, decltype(sink)>;
    return launch_pointer(queue, one_wave<kernel>(queue, count), Gated::yes, kernel, gate_of(queue),
                          count, body, sink);
  }
#endif
  submit_gated(queue, gate_of(queue), [=] {
    auto partial = Accumulator::zero();
    for_each_pulsing(count, [&](std::int64_t i) { Accumulator::add(partial, body(i)); });
    sink.deliver(partial);
  });
}

/// Adds the `Sums<N>` that `body(i)` returns, for i below `count`, over all workers. Then one
/// thread of each device calls `then` with the totals, which is where a method's scalars are
/// computed.
template <int N, class Body, class Then>
void sum(SumWorkspace& workspace, std::int64_t count, Body body, Then then) {
  with_accumulator<N>(workspace, [&]<class Accumulator>(Accumulator) {
    TeamSum<Accumulator, Then> team_sum(workspace, then);
    add_up(workspace.worker().queue(), count, body, team_sum.sink(true));
    team_sum.finish();
  });
}

/// A `sum` whose reduction travels during `work`, which must not use the workspace, nor depend on
/// `then`. See `TeamSum::finish_during`.
template <int N, class Body, class Then>
void sum_during(SumWorkspace& workspace, std::int64_t count, Body body, Then then,
                const std::function<void(const Along&)>& work) {
  with_accumulator<N>(workspace, [&]<class Accumulator>(Accumulator) {
    TeamSum<Accumulator, Then> team_sum(workspace, then, true);
    add_up(workspace.worker().queue(), count, body, team_sum.sink(true));
    team_sum.finish_during(work);
  });
}

}  // namespace rondo::detail

#pragma once

// Many sums in one kernel and one collective. Include this from kernel files only.

#include "comm/sum.hpp"

namespace rondo::detail {

struct Nothing {
  template <class T>
  RONDO_HD void operator()(const T&) const {}
};

template <class Accumulator>
struct WideSinks {
  using Partial = typename Accumulator::Partial;
  Partial* blocks;
  std::size_t blocks_each;
  unsigned* tickets;
  Partial* slots;

  [[nodiscard]] RONDO_HD SumSink<Accumulator, Nothing> of(int group) const {
    return {
        blocks + group * blocks_each, tickets + group, slots + group, false, false, nullptr, {}};
  }
};

#ifdef __CUDACC__
/// A row of blocks for each of a group's `kParts` runs of sums. The compiler drops the loads that
/// only another run needs.
template <class Accumulator, int kParts, class Body>
__global__ void __launch_bounds__(kBlock)
    wide_sum_kernel(Gate gate, std::int64_t count, const int* groups, Body body,
                    WideSinks<Accumulator> sinks) {
  const int group = blockIdx.y / kParts;
  if (!gate.open() || group >= *groups) return;
  auto partial = Accumulator::zero();
  const std::int64_t stride = std::int64_t{gridDim.x} * kBlock;
#pragma unroll
  for (int part = 0; part < kParts; ++part) {
    if (part != blockIdx.y % kParts) continue;
    for (std::int64_t i = std::int64_t{blockIdx.x} * kBlock + threadIdx.x; i < count; i += stride) {
      const auto all = body(group, i);
      decltype(Accumulator::total(partial)) run;
      constexpr int kEach = sizeof run / sizeof(double);
      for (int k = 0; k < kEach; ++k) run[k] = all[part * kEach + k];
      Accumulator::add(partial, run);
    }
  }
  sinks.of(blockIdx.y).collect(partial);
}
#endif

/// Adds up each group's partial sums from all workers.
template <int N>
struct FoldGroups {
  using Accumulator = BinnedSum<N>;
  const typename Accumulator::Partial* slots;
  int groups;
  int workers;
  Sums<N>* totals;

  RONDO_HD void operator()(std::int64_t term) const {
    Bins bins{};
    for (int worker = 0; worker < workers; ++worker)
      bins.add(slots[worker * groups + term / N][term % N]);
    totals[term / N][term % N] = bins.total();
  }
};

/// Groups of N sums, of which the device decides how many are needed.
template <int N>
class WideSum {
 public:
  WideSum(SumWorkspace& workspace, int most_groups)
      : worker_(workspace.worker()),
        most_groups_(most_groups),
        blocks_(worker_.queue(), most_groups * most_blocks(worker_.device()) *
                                     (workspace.reproducible() ? sizeof(Binned) : sizeof(Sums<N>))),
        tickets_(worker_.queue(), most_groups * kBinnedParts),
        slots_(worker_.queue(), workspace.reproducible() ? most_groups * worker_.team_size() : 0),
        totals_(worker_.queue(), most_groups) {
    worker_.queue().zero(tickets_);
    worker_.queue().zero(slots_);
    worker_.queue().zero(totals_);
  }

  /// Adds what `body(group, i)` returns, for each group below `*groups`, over i below `count` and
  /// all workers. The totals are scratch on the device: use them behind the same gate.
  template <class Body>
  const Sums<N>* sum(std::int64_t count, const int* groups, Body body) {
    Queue& queue = worker_.queue();
    if (slots_.empty()) {
      add_up_groups<PlainSum, 1>(count, groups, body, totals_.data());
      into_scratch(queue, [&] { worker_.comm().all_reduce(totals_, totals_); });
    } else {
      const View<Binned> mine = slots_.view().subview(worker_.id() * most_groups_, most_groups_);
      add_up_groups<BinnedSum, kBinnedParts>(count, groups, body, mine.data());
      into_scratch(queue, [&] { worker_.comm().all_gather(mine, slots_); });
      for_each(queue, most_groups_ * N,
               FoldGroups<N>{slots_.data(), most_groups_, worker_.team_size(), totals_.data()});
    }
    return totals_.data();
  }

 private:
  using Binned = typename BinnedSum<N>::Partial;

  /// All N bins would leave a multiprocessor registers for one block.
  static constexpr int kBinnedParts = 4;
  static_assert(N % kBinnedParts == 0);

  template <class Accumulator>
  WideSinks<Accumulator> sinks_for(void* slots) {
    using Partial = typename Accumulator::Partial;
    return {reinterpret_cast<Partial*>(blocks_.data()), most_blocks(worker_.device()),
            tickets_.data(), static_cast<Partial*>(slots)};
  }

  template <template <int> class Kind, int kParts, class Body>
  void add_up_groups(std::int64_t count, const int* groups, Body body, void* slots) {
    Queue& queue = worker_.queue();
#ifdef __CUDACC__
    if (queue.device().is_gpu()) {
      constexpr auto kernel = wide_sum_kernel<Kind<N / kParts>, kParts, Body>;
      LaunchConfig config = one_wave<kernel>(queue, count * kParts);
      config.grid = {(config.grid.x + kParts - 1) / kParts,
                     static_cast<unsigned>(most_groups_ * kParts)};
      return launch_pointer(queue, config, Gated::yes, kernel, gate_of(queue), count, groups, body,
                            sinks_for<Kind<N / kParts>>(slots));
    }
#endif
    using Accumulator = Kind<N>;
    const WideSinks<Accumulator> sinks = sinks_for<Accumulator>(slots);
    submit_gated(queue, gate_of(queue), [=] {
      for (int group = 0; group < *groups; ++group) {
        auto partial = Accumulator::zero();
        for (std::int64_t i = 0; i < count; ++i) Accumulator::add(partial, body(group, i));
        sinks.of(group).deliver(partial);
      }
    });
  }

  Worker& worker_;
  int most_groups_;
  Buffer<std::byte> blocks_;
  Buffer<unsigned> tickets_;
  Buffer<Binned> slots_;  ///< Of all workers, where sums are reproducible.
  Buffer<Sums<N>> totals_;
};

}  // namespace rondo::detail

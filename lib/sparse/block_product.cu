#include "sparse/block_product.hpp"

#include <algorithm>
#include <bit>
#include <type_traits>

#include "rondo/runtime/launch.hpp"

#ifdef __CUDACC__
#include "sparse/block_product.cuh"
#endif

namespace rondo::detail {
namespace {

/// The columns that one load brings.
template <class X>
constexpr int kRun = 16 / sizeof(X);

/// Calls `body(row, first)` for each run of each row.
template <class X, class Body>
struct EachRun {
  int shift;
  Body body;
  RONDO_HD void operator()(Offset k) const {
    body(k >> shift, static_cast<int>(k & ((1 << shift) - 1)) * kRun<X>);
  }
};

/// The logarithm of the runs in a row.
int shift_for(int width, int run) { return std::countr_zero(static_cast<unsigned>(width / run)); }

template <class X, class Body>
void for_each_run(Queue& queue, Offset rows, int width, Body body) {
  const int shift = shift_for(width, kRun<X>);
  for_each(queue, rows << shift, EachRun<X, Body>{shift, body});
}

/// It rounds `scale` times the values to a `Sum` as it goes.
template <class Sum, int kWidth, class Value, class X>
void multiply_rows_of_block(const BasicCsrView<Value>& a, Value scale, const X* x,
                            const BlockUpdate<X>& update) {
  for (Index i = 0; i < a.rows; ++i) {
    Run<Sum, kWidth> sums{};
    for (Offset k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const auto entry = static_cast<Sum>(scale * a.values[k]);
      const X* const factors = x + Offset{a.columns[k]} * kWidth;
      for (int c = 0; c < kWidth; ++c) sums.at[c] += entry * factors[c];
    }
    update(i, kWidth, 0, sums, update.template fetch<kWidth>(i, kWidth, 0));
  }
}

template <class Sum, class Value, class X>
void multiply_block_on_host(Queue& queue, BasicCsrView<Value> a, Value scale, int width, const X* x,
                            const BlockUpdate<X>& update) {
  submit_gated(queue, gate_of(queue), [=] {
    width == kLeastWidth ? multiply_rows_of_block<Sum, kLeastWidth>(a, scale, x, update)
                         : multiply_rows_of_block<Sum, kMostColumns>(a, scale, x, update);
  });
}

template <class X>
void pick_rows(const Pattern& a, int width, const X* whole, X* x) {
  const LocalToGlobal global = a.csr().global;
  for_each(a.queue(), (global.own + std::ssize(a.ghosts())) * width, [=] RONDO_HD(Offset k) {
    x[k] = whole[global(static_cast<Index>(k / width)) * width + k % width];
  });
}

#ifdef __CUDACC__
template <class X>
void sum_segments(const BasicMatrix<X>& a, int width, const X* x, double* sums) {
  const CsrView csr = a.slices()->csr();
  const View<const Segment> segments = a.slices()->segments();
  const double scale = a.scale();
  for_each(a.queue(), std::ssize(segments) * width, [=] RONDO_HD(Offset at) {
    const Segment segment = segments[at / width];
    const X* const column = x + at % width;
    double sum = 0;
    for (Offset k = segment.first; k < segment.first + segment.count; ++k)
      sum += csr.values[k] * column[Offset{csr.columns[k]} * width];
    sums[at] = scale * sum;
  });
}

// On an H200, with 49 entries a row, eight columns take 1.7 times one in single precision and 1.9
// times in double. Runs of 2 or 8 columns, and batches of 2 or 8 entries, gain at most 2%.
template <class X>
void launch_sliced_block(const BasicMatrix<X>& a, int width, const X* x, double* segment_sums,
                         const BlockUpdate<X>& update) {
  sum_segments(a, width, x, segment_sums);
  SlicesView<X> view = a.slices()->view(a.sliced_values());
  view.segment_sums = segment_sums;
  const View<const Slice> slices = a.slices()->all();
  constexpr int kColumns = kLeastWidth;
  const int shift = shift_for(width, kColumns);
  launch_pointer(a.queue(),
                 LaunchConfig::covering(std::ssize(slices) * kSliceRows << shift, kBlock),
                 Gated::early, sliced_block_kernel<X, kColumns>, gate_of(a.queue()), view, slices,
                 shift, x, update);
}

template <class Value, class X>
void launch_csr_block(Queue& queue, BasicCsrView<Value> a, int width, const X* x,
                      const BlockUpdate<X>& update) {
  a.lanes = std::min(a.lanes, kSliceRows * kRun<X> / kMostColumns);
  const int shift = shift_for(width, kRun<X>);
  launch_pointer(queue, LaunchConfig::covering(Offset{a.rows} * a.lanes << shift, kBlock),
                 Gated::early, csr_block_kernel<Value, X, kRun<X>>, gate_of(queue), a, shift, x,
                 update);
}
#endif

}  // namespace

template <class Value, class X>
BlockProduct<Value, X>::BlockProduct(const BasicMatrix<Value>& a, int width)
    : a_(a),
      width_(width),
      staging_(a.halo().scatter().staging_for(a.halo().template cargo<X>(nullptr, nullptr, width))),
      segment_sums_(a.queue(), a.slices() != nullptr ? a.slices()->segments().size() * width : 0) {}

template <class Value, class X>
void BlockProduct<Value, X>::operator()(X* x, const BlockUpdate<X>& update) {
  if (a_.worker().team_size() > 1) {
    X* const ghosts = x + Offset{a_.own_columns()} * width_;
    a_.halo().scatter().enqueue(a_.halo().cargo(x, ghosts, width_), staging_.data());
  }
  multiply(x, update);
}

template <class Value, class X>
void BlockProduct<Value, X>::of_whole(const X* whole, X* x, const BlockUpdate<X>& update) {
  pick_rows(a_, width_, whole, x);
  multiply(x, update);
}

template <class Value, class X>
void BlockProduct<Value, X>::multiply(const X* x, const BlockUpdate<X>& update) {
  Queue& queue = a_.queue();
  if (a_.rows() == 0) return;
  if constexpr (std::is_same_v<Value, X>) {
    if (a_.slices() != nullptr) {
#ifdef __CUDACC__
      if (queue.device().is_gpu())
        return launch_sliced_block(a_, width_, x, segment_sums_.data(), update);
#endif
      return multiply_block_on_host<X>(queue, a_.slices()->csr(), a_.scale(), width_, x, update);
    }
  }
#ifdef __CUDACC__
  if (queue.device().is_gpu()) return launch_csr_block(queue, a_.csr(), width_, x, update);
#endif
  multiply_block_on_host<std::common_type_t<Value, X>>(queue, a_.csr(), Value{1}, width_, x,
                                                       update);
}

template <class Real>
void interleave(Queue& queue, Index rows, int width, const Columns<const double>& columns,
                const BlockUpdate<Real>& update) {
  for_each_run<Real>(queue, rows, width, [=] RONDO_HD(Index row, int first) {
    Run<Real, kRun<Real>> values;
    RONDO_UNROLL
    for (int c = 0; c < kRun<Real>; ++c) {
      const double* const column = columns.if_open(first + c);
      values.at[c] = column != nullptr ? static_cast<Real>(column[row]) : 0;
    }
    update(row, width, first, values, update.template fetch<kRun<Real>>(row, width, first));
  });
}

template <class Real>
void update_from(Queue& queue, Offset rows, int width, const Real* block,
                 const BlockUpdate<Real>& update, SlotsView slots) {
  for_each_run<Real>(queue, rows, width, [=] RONDO_HD(Offset position, int first) {
    const auto row = static_cast<Index>(slots.starts != nullptr ? slots(position) : position);
    if (row < 0) return;
    update(row, width, first,
           *reinterpret_cast<const Run<Real, kRun<Real>>*>(block + position * width + first),
           update.template fetch<kRun<Real>>(row, width, first));
  });
}

template class BlockProduct<float, float>;
template class BlockProduct<float, double>;
template class BlockProduct<double, float>;
template class BlockProduct<double, double>;
template void interleave(Queue&, Index, int, const Columns<const double>&,
                         const BlockUpdate<float>&);
template void interleave(Queue&, Index, int, const Columns<const double>&,
                         const BlockUpdate<double>&);
template void update_from(Queue&, Offset, int, const float*, const BlockUpdate<float>&, SlotsView);
template void update_from(Queue&, Offset, int, const double*, const BlockUpdate<double>&,
                          SlotsView);

}  // namespace rondo::detail

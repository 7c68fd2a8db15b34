#pragma once

// Products, with the caller's work on each row fused in. Include this from kernel files only.

#include "rondo/runtime/error.hpp"
#include "sparse/matrix.hpp"
#include "sparse/row_use.hpp"

#ifdef __CUDACC__
#include "sparse/csr_product.cuh"
#include "sparse/sliced_product.cuh"
#endif

namespace rondo::detail {

/// The oracle of the tuned kernels. It rounds `scale` times the values to a `Sum` as it goes.
template <class Sum, class Value, class X>
RONDO_HD Sum row_product(const BasicCsrView<Value>& a, Index row, const X* x, const X* ghosts,
                         Value scale = 1) {
  Sum sum = 0;
  for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
    sum += static_cast<Sum>(scale * a.values[k]) * a.at(a.columns[k], x, ghosts);
  }
  return sum;
}

template <class Sum, class Value, class X, class Rows>
void multiply_on_host(Queue& queue, BasicCsrView<Value> a, Value scale, const X* x, const X* ghosts,
                      Rows rows) {
  submit_gated(queue, gate_of(queue), [=] {
    auto state = rows.begin();
    for (Index i = 0; i < a.rows; ++i) {
      rows.take(state, i, row_product<Sum>(a, i, x, ghosts, scale), fetch_for(rows.use, i));
    }
    rows.end(state);
  });
}

/// Where a product finds the ghosts of x.
template <class X>
struct GhostSource {
  const X* values;
  /// Brings them there, with the work that needs none meanwhile. Null if they are there already.
  std::function<void(const std::function<void(Queue&)>&)> fetch;

  /// From the matrix's own halo.
  static GhostSource of(const Pattern& a, const X* x, Along along = nullptr) {
    Halo& halo = a.halo();
    if (a.worker().team_size() == 1 && !along) return {};
    return {halo.ghosts<X>(), [&halo, x, along](const std::function<void(Queue&)>& meanwhile) {
              halo.exchange(x, {meanwhile, along});
            }};
  }
  void wait() const {
    if (fetch) fetch(nullptr);
  }
};

/// The halo travels while the interior slices are multiplied. `make_rows(is_last)` gives each
/// kernel its `UseRows` or `SumRows`.
template <class X, class MakeRows>
void multiply_slices(const BasicMatrix<X>& a, const X* x, const GhostSource<X>& source,
                     MakeRows make_rows) {
  Queue& queue = a.queue();
  Slices& slices = *a.slices();
  const X* const ghosts = source.values;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    const auto part = [&](Queue& on, SliceSet set, bool is_last) {
      if (const auto segments = slices.segments(); !segments.empty()) {
        launch_pointer(on, LaunchConfig::covering(std::ssize(segments) * kSliceRows, kBlock),
                       Gated::yes, segments_kernel<X>, gate_of(on), slices.csr(), segments, set, x,
                       ghosts, a.scale(), slices.segment_sums());
      }
      const View<const Slice> those = set == SliceSet::boundary ? slices.boundary() : slices.all();
      const SlicesView<X> view = slices.view(a.sliced_values());
      const unsigned skipped = set == SliceSet::interior ? Slice::kBoundary : 0;
      if (set != SliceSet::interior || slices.has_jagged_interior()) {
        launch_sliced<true>(on, view, those, skipped, x, ghosts, make_rows(is_last));
      } else {
        launch_sliced<false>(on, view, those, skipped, x, ghosts, make_rows(is_last));
      }
    };
    // Fewer rows are one wave of warps, so two kernels would take twice as long as one.
    constexpr Index kWorthOverlap = 1 << 18;
    if (slices.boundary().empty() || a.rows() < kWorthOverlap) {
      source.wait();
      return part(queue, slices.boundary().empty() ? SliceSet::interior : SliceSet::all, true);
    }
    const auto interior = [&](Queue& on) { part(on, SliceSet::interior, false); };
    source.fetch ? source.fetch(interior) : interior(queue);
    return part(queue, SliceSet::boundary, true);
  }
#endif
  source.wait();
  multiply_on_host<X>(queue, slices.csr(), a.scale(), x, ghosts, make_rows(true));
}

/// Calls `use(i, (Ax)_i)` for any rows in CSR.
template <class Value, class X, class Use>
void multiply_rows(Queue& queue, const BasicCsrView<Value>& a, const X* x, const X* ghosts,
                   Use use) {
  if (a.rows == 0) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    constexpr auto kernel = csr_kernel<Value, X, Use>;
    return launch_pointer(queue, one_wave<kernel>(queue, std::int64_t{a.rows} * a.lanes),
                          Gated::early, kernel, gate_of(queue), a, x, ghosts, use);
  }
#endif
  multiply_on_host<std::common_type_t<Value, X>>(queue, a, Value{1}, x, ghosts, UseRows<Use>{use});
}

/// Collective and capturable. Calls `use(i, (Ax)_i)` for each of the worker's rows; `use` must not
/// write x. The sums are in the wider precision, and their order does not depend on the partition.
template <class Value, class X, class Use>
void product(const BasicMatrix<Value>& a, const X* x, const GhostSource<X>& ghosts, Use use) {
  if constexpr (std::is_same_v<Value, X>) {
    const UseRows<Use> rows{use};
    if (a.slices() != nullptr) return multiply_slices(a, x, ghosts, [&](bool) { return rows; });
  }
  ghosts.wait();
  multiply_rows(a.queue(), a.csr(), x, ghosts.values, use);
}

template <class Value, class X, class Use>
void product(const BasicMatrix<Value>& a, const X* x, Use use) {
  product(a, x, GhostSource<X>::of(a, x), use);
}

/// The same for a sliced matrix, where `use` returns `Sums<N>`, whose totals go to `then`, as in
/// `sum`.
template <int N, class X, class Use, class Then>
void product_sum(SumWorkspace& sums, const BasicMatrix<X>& a, const X* x,
                 const GhostSource<X>& ghosts, Use use, Then then) {
  if (a.slices() == nullptr) throw Error(ErrorKind::failure, "product_sum needs a sliced matrix");
  with_accumulator<N>(sums, [&]<class Accumulator>(Accumulator) {
    TeamSum<Accumulator, Then> team_sum(sums, then);
    multiply_slices(a, x, ghosts, [&](bool is_last) {
      return SumRows<Accumulator, Use, Then>{use, team_sum.sink(is_last)};
    });
    team_sum.finish();
  });
}

template <int N, class X, class Use, class Then>
void product_sum(SumWorkspace& sums, const BasicMatrix<X>& a, const X* x, Use use, Then then) {
  product_sum<N>(sums, a, x, GhostSource<X>::of(a, x), use, then);
}

/// The `use` of a plain product.
struct StoreIn {
  double* y;
  RONDO_HD void operator()(Index i, double value) const { y[i] = value; }
};

}  // namespace rondo::detail

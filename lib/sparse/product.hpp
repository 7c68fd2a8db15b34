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

/// The halo travels while the interior slices are multiplied. `make_rows(is_last)` gives each
/// kernel its `UseRows` or `SumRows`.
template <class X, class MakeRows>
void multiply_slices(const BasicMatrix<X>& a, const X* x, const Along& along, MakeRows make_rows) {
  Queue& queue = a.queue();
  Slices& slices = *a.slices();
  const X* const ghosts = a.halo().template ghosts<X>();
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    const View<const Slice> boundary = slices.boundary();
    // A sum's last kernel may wait for the other workers, and so must follow this one's sends.
    const bool has_second =
        !boundary.empty() || (decltype(make_rows(true))::kSums && !a.halo().targets().empty());
    const auto part = [&](Queue& on, bool is_boundary) {
      if (const auto segments = slices.segments(); !segments.empty()) {
        launch_pointer(on, LaunchConfig::covering(std::ssize(segments) * kSliceRows, kBlock),
                       Gated::yes, segments_kernel<X>, gate_of(on), slices.csr(), segments,
                       is_boundary, x, ghosts, a.scale(), slices.segment_sums());
      }
      const View<const Slice> those = is_boundary ? boundary : slices.all();
      const auto rows = make_rows(is_boundary || !has_second);
      const SlicesView<X> view = slices.view(a.sliced_values());
      const unsigned skipped = is_boundary ? 0 : Slice::kBoundary;
      if (is_boundary || slices.has_jagged_interior()) {
        launch_sliced<true>(on, view, those, skipped, x, ghosts, rows);
      } else {
        launch_sliced<false>(on, view, those, skipped, x, ghosts, rows);
      }
    };
    a.halo().exchange(x, {[&](Queue& beside) { part(beside, false); }, along});
    if (has_second) part(queue, true);
    return;
  }
#endif
  a.halo().exchange(x, {nullptr, along});
  multiply_on_host<X>(queue, slices.csr(), a.scale(), x, ghosts, make_rows(true));
}

/// Collective and capturable. Calls `use(i, (Ax)_i)` for each of the worker's rows; `use` must not
/// write x. The sums are in the wider precision, and their order does not depend on the partition.
template <class Value, class X, class Use>
void product(const BasicMatrix<Value>& a, const X* x, Use use, const Along& along = nullptr) {
  const UseRows<Use> rows{use};
  if constexpr (std::is_same_v<Value, X>) {
    if (a.slices() != nullptr) return multiply_slices(a, x, along, [&](bool) { return rows; });
  }
  Queue& queue = a.queue();
  const BasicCsrView<Value> csr = a.csr();
  const X* const ghosts = a.halo().template ghosts<X>();
  a.halo().exchange(x, {nullptr, along});
  if (csr.rows == 0) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    constexpr auto kernel = csr_kernel<Value, X, Use>;
    return launch_pointer(queue, one_wave<kernel>(queue, std::int64_t{csr.rows} * csr.lanes),
                          Gated::early, kernel, gate_of(queue), csr, x, ghosts, use);
  }
#endif
  multiply_on_host<std::common_type_t<Value, X>>(queue, csr, Value{1}, x, ghosts, rows);
}

/// The same for a sliced matrix, where `use` returns `Sums<N>`, whose totals go to `then`, as in
/// `sum`.
template <int N, class X, class Use, class Then>
void product_sum(SumWorkspace& sums, const BasicMatrix<X>& a, const X* x, Use use, Then then) {
  if (a.slices() == nullptr) throw Error(ErrorKind::failure, "product_sum needs a sliced matrix");
  with_accumulator<N>(sums, [&]<class Accumulator>(Accumulator) {
    TeamSum<Accumulator, Then> team_sum(sums, then);
    multiply_slices(a, x, nullptr, [&](bool is_last) {
      return SumRows<Accumulator, Use, Then>{use, team_sum.sink(is_last)};
    });
    team_sum.finish();
  });
}

/// The `use` of a plain product.
struct StoreIn {
  double* y;
  RONDO_HD void operator()(Index i, double value) const { y[i] = value; }
};

}  // namespace rondo::detail

#pragma once

// Products, with the caller's work on each row fused in. Include this from kernel files only.

#include "sparse/operator.hpp"
#include "sparse/row_use.hpp"

#ifdef __CUDACC__
#include "sparse/sliced_product.cuh"
#endif

namespace rondo::detail {

/// A matrix's values times `scale`, in the precision of a product.
template <class X>
struct Rounded {
  const X* sliced;  ///< The host has no slices, and rounds as it goes.
  double scale;
};

template <class X>
RONDO_HD X row_product(const CsrView& a, Index row, const X* x, const X* ghosts, double scale = 1) {
  X sum = 0;
  for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
    sum += static_cast<X>(scale * a.values[k]) * a.at(a.columns[k], x, ghosts);
  }
  return sum;
}

/// The halo travels while the interior slices are multiplied. `make_rows(is_last)` gives each
/// kernel its `UseRows` or `SumRows`.
template <class X, class MakeRows>
void multiply_rows(Matrix& a, Rounded<X> values, const X* x, const Along& along,
                   MakeRows make_rows) {
  Queue& queue = a.worker().queue();
  const CsrView csr = a.csr();
  const X* const ghosts = a.halo().ghosts<X>();
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    Slices& slices = a.slices();
    const View<const Slice> boundary = slices.boundary();
    // A sum's last kernel may wait for the other workers, and so must follow this one's sends.
    const bool has_second =
        !boundary.empty() || (decltype(make_rows(true))::kSums && !a.halo().targets().empty());
    const auto part = [&](Queue& on, bool is_boundary) {
      if (const auto segments = slices.segments(); !segments.empty()) {
        launch_pointer(on, LaunchConfig::covering(std::ssize(segments) * kSliceRows, kBlock),
                       Gated::yes, segments_kernel<X>, gate_of(on), csr, segments, is_boundary, x,
                       ghosts, values.scale, slices.segment_sums());
      }
      const View<const Slice> those = is_boundary ? boundary : slices.all();
      const auto rows = make_rows(is_boundary || !has_second);
      const SlicesView<X> view = slices.view(csr, values.sliced);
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
  submit_gated(
      queue, gate_of(queue), [csr, x, ghosts, scale = values.scale, rows = make_rows(true)] {
        auto state = rows.begin();
        for (Index row = 0; row < csr.rows; ++row)
          rows.take(state, row, row_product(csr, row, x, ghosts, scale), fetch_for(rows.use, row));
        rows.end(state);
      });
}

/// Collective. Calls `use(i, (Ax)_i)` for each of the worker's rows; `use` must not write x.
template <class X, class Use>
void product(Matrix& a, const X* x, Use use, const Along& along = nullptr) {
  multiply_rows<X>(a, {a.sliced_values(), 1}, x, along, [&](bool) { return UseRows<Use>{use}; });
}

template <class X, class Use>
void product(Matrix& a, Rounded<X> values, const X* x, Use use) {
  multiply_rows(a, values, x, nullptr, [&](bool) { return UseRows<Use>{use}; });
}

/// The same where `use` returns `Sums<N>`, whose totals go to `then`, as in `sum`.
template <int N, class X, class Use, class Then>
void product_sum(SumWorkspace& sums, Matrix& a, Rounded<X> values, const X* x, Use use, Then then) {
  with_accumulator<N>(sums, [&]<class Accumulator>(Accumulator) {
    TeamSum<Accumulator, Then> team_sum(sums, then);
    multiply_rows(a, values, x, nullptr, [&](bool is_last) {
      return SumRows<Accumulator, Use, Then>{use, team_sum.sink(is_last)};
    });
    team_sum.finish();
  });
}

template <int N, class Use, class Then>
void product_sum(SumWorkspace& sums, Matrix& a, const double* x, Use use, Then then) {
  product_sum<N>(sums, a, Rounded<double>{a.sliced_values(), 1}, x, use, then);
}

template <class Use>
struct UseResult {
  const double* result;
  Use use;
  RONDO_HD auto operator()(Index i) const { return use(i, result[i]); }
};

template <class Use>
void product(Operator& a, const double* x, Use use, const Along& along = nullptr) {
  if (a.matrix() != nullptr) return product(*a.matrix(), x, use, along);
  if (along) {
    into_scratch(a.worker().queue(), [&] {
      Communicator::Group group = a.worker().comm().group();
      along(group);
    });
  }
  for_each(a.worker().queue(), a.rows(), UseResult<Use>{a.call(x), use});
}

template <int N, class Use, class Then>
void product_sum(SumWorkspace& sums, Operator& a, const double* x, Use use, Then then) {
  if (a.matrix() != nullptr) return product_sum<N>(sums, *a.matrix(), x, use, then);
  sum<N>(sums, a.rows(), UseResult<Use>{a.call(x), use}, then);
}

/// The `use` of a plain product.
struct StoreIn {
  double* y;
  RONDO_HD void operator()(Index i, double value) const { y[i] = value; }
};

}  // namespace rondo::detail

#include "sparse/triple_product.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "comm/host_comm.hpp"
#include "runtime/gpu.hpp"
#include "runtime/scan.hpp"
#include "sparse/fold.hpp"
#include "sparse/row_accumulator.hpp"
#include "sparse/sorted_product.hpp"

namespace rondo::detail {
namespace {

#ifdef __CUDACC__
/// With 32 registers it spills, and with 56 too few blocks run at once.
template <bool kShared, bool kKnown, class Value>
__global__ void __maxnreg__(kShared ? 40 : 64)
    triple_kernel(RowAccumulator<Value> accumulator, unsigned* scratch, Offset slots,
                  const Index* list, Offset count) {
  extern __shared__ unsigned shared[];
  accumulator.template form<!kShared, kKnown>(
      kShared ? shared : scratch + blockIdx.x * accumulator.words(slots), slots, list, blockIdx.x,
      gridDim.x, count);
}
#endif

template <bool kKnown, class Value>
void run(Queue& queue, const RowAccumulator<Value>& accumulator, const RowBatch& batch) {
  const Offset count = batch.rows.empty() ? accumulator.r.rows : std::ssize(batch.rows);
  const Offset words = accumulator.words(batch.slots);
  if (count == 0) return;
#ifdef __CUDACC__
  // A block for each row. Its tables are in shared memory if they fit.
  if (queue.device().is_gpu()) {
    constexpr Offset kScratchBytes = Offset{64} << 20;
    const GpuFacts& gpu = gpu_facts(queue.device().ordinal);
    const Offset bytes = words * sizeof(unsigned);
    const bool shared = std::cmp_less_equal(bytes, gpu.shared_bytes);
    // On an H100, 2 or 8 slots a thread take longer than 4, once the rows fill the GPU.
    const Offset slots_a_thread = count < 4 * gpu.multiprocessors ? 1 : 4;
    const Offset threads = std::clamp<Offset>(batch.slots / slots_a_thread, 32, 1024);
    const Offset blocks =
        std::clamp<Offset>(shared ? 256 * gpu.multiprocessors : kScratchBytes / bytes, 1, count);
    Buffer<unsigned> scratch(queue, shared ? 0 : blocks * words);
    return launch(queue,
                  {.grid = static_cast<unsigned>(blocks),
                   .block = static_cast<unsigned>(threads),
                   .shared_bytes = shared ? static_cast<std::size_t>(bytes) : 0},
                  shared ? triple_kernel<true, kKnown, Value> : triple_kernel<false, kKnown, Value>,
                  accumulator, scratch.data(), batch.slots, batch.rows.data(), count);
  }
#endif
  Buffer<unsigned> scratch(queue, words);
  constexpr Offset kRowsBetweenPulses = 64;
  submit_gated(queue, gate_of(queue),
               [=, memory = scratch.data(), slots = batch.slots, rows = batch.rows.data()] {
                 for (Offset first = 0; first < count; first += kRowsBetweenPulses, pulse()) {
                   accumulator.template form<false, kKnown>(
                       memory, slots, rows, first, 1, std::min(first + kRowsBetweenPulses, count));
                 }
               });
}

/// A guess: a row of RA reaches one step further than that of R. The fewer the rows, the less a
/// large table costs beside a second try.
Offset first_table_size(const Pattern& r, const Pattern& a) {
  const double slack = r.rows() < 1 << 8 ? 8 : r.rows() < 1 << 15 ? 2 : 1;
  const double slots = std::min(slack * (4.5 * r.mean_length() + 2 * a.mean_length()),
                                2.0 * r.column_partition().rows());
  const Offset size = std::bit_ceil(static_cast<unsigned>(std::clamp(slots, 128.0, 8192.0)));
  // From 4,096 on a block has a multiprocessor to itself, so a sparser table costs nothing.
  const Device device = r.queue().device();
  const bool has_room =
      device.is_gpu() && std::cmp_less_equal(RowAccumulator<float>::words(8192) * sizeof(unsigned),
                                             gpu_facts(device.ordinal).shared_bytes);
  return size == 4096 && has_room ? 8192 : size;
}

using Pair = Values<double, 2>;

/// For each row of A: its 1-norm, and a bound on its entries in AP.
template <class Value>
Buffer<double> measure_rows(const Matrix& a, const BasicMatrix<Value>& p) {
  const Value* const weights = p.csr().values;
  Buffer<double> maxima(p.queue(), p.rows());
  double* const own = maxima.data();
  fold_rows<double>(
      p, Max{}, [=] RONDO_HD(Index, Offset k) { return std::fabs(double{weights[k]}); },
      [=] RONDO_HD(Index row, double largest) { own[row] = largest; });
  const Ghosted<double> fetched = a.halo().fetch(own);
  const GhostedView<double> largest = fetched.view();
  const CsrView csr = a.csr();
  Buffer<double> bounds(a.queue(), std::size_t{2} * a.rows());
  Pair* const out = reinterpret_cast<Pair*>(bounds.data());
  fold_rows<Pair>(
      a, Plus{},
      [=] RONDO_HD(Index, Offset k) {
        return Pair{{std::fabs(csr.values[k]), std::fabs(csr.values[k] * largest[csr.columns[k]])}};
      },
      [=] RONDO_HD(Index row, const Pair& total) { out[row] = total; });
  return bounds;
}

template <class Value>
Buffer<RowScales> row_scales(const BasicMatrix<Value>& r, const Matrix& a,
                             const BasicMatrix<Value>& p, ProductBounds known) {
  const bool is_known = known.largest_of_p > 0;
  const Buffer<double> measured = is_known ? Buffer<double>() : measure_rows(a, p);
  const Offset width = is_known ? 1 : 2;
  const Ghosted<double> fetched =
      r.halo().fetch(is_known ? known.row_norms : measured.data(), width);
  const GhostedView<double> bounds = fetched.view();
  const BasicCsrView<Value> csr = r.csr();
  Buffer<RowScales> scales(r.queue(), r.rows());
  RowScales* const out = scales.data();
  fold_rows<Pair>(
      r, Plus{},
      [=] RONDO_HD(Index, Offset k) {
        const double norm = bounds[width * csr.columns[k]];
        const double entry =
            is_known ? norm * known.largest_of_p : bounds[width * csr.columns[k] + 1];
        return Pair{{std::fabs(csr.values[k] * norm), std::fabs(csr.values[k] * entry)}};
      },
      [=] RONDO_HD(Index row, const Pair& total) {
        // The limits leave the scaled factors finite where a total is 0.
        const double ra = std::fmax(std::fmin(61 - std::logb(total[0]), 1020.0), -1020.0);
        const double more = std::fmax(std::fmin(61 - std::logb(total[1]) - ra, 960.0), -1020.0);
        out[row] = {static_cast<int>(ra), static_cast<int>(more)};
      });
  return scales;
}

/// Forms the rows in any order, with larger tables until all fit; those for which there is
/// no room are only counted. Returns the nonzeros.
template <class Value>
Offset form_unordered(Queue& queue, RowAccumulator<Value> accumulator, Offset room, Offset* lengths,
                      std::vector<RowBatch>& batches) {
  Buffer<Index> overflowed(queue, accumulator.r.rows);
  Buffer<std::int64_t> counts(queue, 2);
  accumulator.placement = {room, counts.data(), counts.data() + 1, overflowed.data(), lengths};
  for (queue.zero(counts);; queue.zero(counts.view().subview(1, 1))) {
    run<false>(queue, accumulator, batches.back());
    const std::vector<std::int64_t> found =
        read_counts(queue, counts.data(), std::array<Offset, 2>{0, 1});
    if (found[1] == 0) return found[0];
    const Offset slots = std::min(4 * batches.back().slots, Offset{1} << 32);
    batches.push_back({slots, Buffer<Index>(queue, overflowed.view().subview(0, found[1]))});
  }
}

/// Brings the rows that have `starts` to their `offsets`. It frees the array that it is given.
template <class T>
Buffer<T> put_rows_in_order(Queue& queue, Buffer<T> unordered, View<const Offset> starts,
                            const Offset* offsets, Offset count) {
  Buffer<T> ordered(queue, count);
  const T* const from = unordered.data();
  T* const to = ordered.data();
  for_each_entry(queue, {.rows = static_cast<Index>(starts.size()), .offsets = offsets, .lanes = 8},
                 [=] RONDO_HD(Index row, Offset k) {
                   if (starts[row] >= 0) to[k] = from[starts[row] + (k - offsets[row])];
                 });
  return ordered;
}

}  // namespace

template <class Value>
bool TripleProduct<Value>::compute(const BasicMatrix<Value>& r, const Matrix& a,
                                   const BasicMatrix<Value>& p, ProductBounds bounds) {
  Queue& queue = r.queue();
  const Buffer<RowScales> scales = row_scales(r, a, p, bounds);
  RowAccumulator<Value> accumulator{r.csr(), {a.csr(), a.csr()}, {p.csr(), p.csr()}, scales.data()};
  if (!halo && r.worker().team_size() > 1) {
    halo = std::make_unique<DeepHalo>(r, a, p, covers_a);
    p_values = {queue, halo->p_rows().nonzeros()};
  }
  Buffer<double> a_values(queue, halo ? halo->a_rows().nonzeros() : 0);
  if (halo) {
    halo->a_rows().fetch_values(a.csr(), a_values.view());
    halo->p_rows().fetch_values(p.csr(), p_values.view());
    accumulator.a = {a.csr(), halo->a_rows().csr(a.csr(), a_values.data()),
                     halo->a_row_of_r_ghost()};
    accumulator.p = {p.csr(), halo->p_rows().csr(p.csr(), p_values.data()),
                     halo->p_row_of_far_ghost()};
  }
  const auto adopt = [&](Csr csr, Buffer<double> values) {
    if (halo) keep_used_ghosts(queue, p.csr().own_columns, halo->p_rows().ghosts(), csr);
    c.emplace(Pattern(r.worker(), r.row_partition(), p.column_partition(), std::move(csr)),
              std::move(values));
  };
  if (by_sorting) {
    if (!c) term_starts = number_terms(queue, accumulator, r.nonzeros());
    const ProductTerms<Value> each{accumulator, term_starts.data(), r.nonzeros()};
    if (!c) {
      terms = read_count(queue, term_starts.data() + r.nonzeros());
      adopt(sort_into_pattern(queue, each, terms, p.column_partition().rows(),
                              halo ? halo->p_rows().ghosts() : GhostsView{}),
            {});
    }
    add_up_terms(each, terms, *c);
    return true;
  }
  if (c) {
    accumulator.out.values = c->values().data();
    accumulator.known = {c->csr(), halo ? halo->p_rows().ghosts() : GhostsView{}};
    for (const RowBatch& batch : batches) run<true>(queue, accumulator, batch);
    return true;
  }

  Csr csr{.offsets = Buffer<Offset>(queue, r.rows() + 1)};
  const auto room = static_cast<std::size_t>(expected_share * static_cast<double>(a.nonzeros()));
  Csr unordered{Buffer<Offset>(queue, r.rows()), {queue, room}, {queue, room}};
  accumulator.out = {unordered.offsets.data(), unordered.columns.data(), unordered.values.data()};
  batches.clear();
  batches.push_back({first_table_size(r, a)});
  const Offset count = form_unordered(queue, accumulator, room, csr.offsets.data(), batches);
  if (host_comm(r.worker()).all_reduce(count, Operation::plus) > most_nonzeros) return false;

  enqueue_counts_to_offsets(queue, csr.offsets);
  const auto in_order = [&](auto& array) {
    return put_rows_in_order(queue, std::move(array), unordered.offsets, csr.offsets.data(), count);
  };
  csr.columns = in_order(unordered.columns);
  Buffer<double> values = in_order(unordered.values);
  accumulator.out = {csr.offsets.data(), csr.columns.data(), values.data()};
  if (std::cmp_greater(count, room)) {
    accumulator.placed = unordered.offsets.data();
    for (const RowBatch& batch : batches) run<false>(queue, accumulator, batch);
  }
  unordered = {};
  adopt(std::move(csr), std::move(values));
  return true;
}

template struct TripleProduct<float>;
template struct TripleProduct<double>;

}  // namespace rondo::detail

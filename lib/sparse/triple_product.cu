#include "sparse/triple_product.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "comm/host_comm.hpp"
#include "runtime/gpu.hpp"
#include "runtime/scan.hpp"
#include "sparse/fold.hpp"
#include "sparse/row_accumulator.hpp"

namespace rondo::detail {
namespace {

#ifdef __CUDACC__
/// With 32 registers it spills, and with 56 too few blocks run at once.
template <bool kShared>
__global__ void __maxnreg__(kShared ? 40 : 64)
    triple_kernel(RowAccumulator accumulator, unsigned* scratch, Offset slots, const Index* list,
                  Offset count) {
  extern __shared__ unsigned shared[];
  accumulator(kShared ? shared : scratch + blockIdx.x * accumulator.words(slots), slots, list,
              blockIdx.x, gridDim.x, count);
}

/// A block for each row. Its tables are in shared memory if they fit.
void run_on_gpu(Queue& queue, const RowAccumulator& accumulator, Offset slots, const Index* list,
                Offset count) {
  constexpr Offset kScratchBytes = Offset{64} << 20;
  const GpuFacts& gpu = gpu_facts(queue.device().ordinal);
  const Offset bytes = accumulator.words(slots) * sizeof(unsigned);
  const bool shared = std::cmp_less_equal(bytes, gpu.shared_bytes);
  // On an H100, 2 or 8 slots a thread take longer than 4, once the rows fill the GPU.
  const Offset slots_a_thread = count < 2 * gpu.multiprocessors ? 1 : 4;
  const Offset threads = std::clamp<Offset>(slots / slots_a_thread, 32, 1024);
  const Offset blocks =
      std::clamp<Offset>(shared ? 256 * gpu.multiprocessors : kScratchBytes / bytes, 1, count);
  Buffer<unsigned> scratch(queue, shared ? 0 : blocks * accumulator.words(slots));
  launch(queue,
         {.grid = static_cast<unsigned>(blocks),
          .block = static_cast<unsigned>(threads),
          .shared_bytes = shared ? static_cast<std::size_t>(bytes) : 0},
         shared ? triple_kernel<true> : triple_kernel<false>, accumulator, scratch.data(), slots,
         list, count);
}
#endif

void run(Queue& queue, const RowAccumulator& accumulator, const RowBatch& batch) {
  const Offset count = batch.rows.empty() ? accumulator.r.rows : std::ssize(batch.rows);
  if (count == 0) return;
#ifdef __CUDACC__
  if (queue.device().is_gpu()) {
    return run_on_gpu(queue, accumulator, batch.slots, batch.rows.data(), count);
  }
#endif
  Buffer<unsigned> scratch(queue, accumulator.words(batch.slots));
  constexpr Offset kRowsBetweenPulses = 64;
  for (Offset first = 0; first < count; first += kRowsBetweenPulses, pulse()) {
    accumulator(scratch.data(), batch.slots, batch.rows.data(), first, 1,
                std::min(first + kRowsBetweenPulses, count));
  }
}

int lane_bits_for(const Pattern& a) {
  int bits = 0;
  while (bits < 5 && a.mean_length() > kEntriesALane << bits) ++bits;
  return bits;
}

/// A guess: a row of RA reaches one step further than that of R. The fewer the rows, the less a
/// large table costs beside a second try.
Offset first_table_size(const Pattern& r, const Pattern& a) {
  const double slack = r.rows() < 1 << 8 ? 8 : r.rows() < 1 << 15 ? 2 : 1;
  const double slots = std::min(slack * (4.5 * r.mean_length() + 2 * a.mean_length()),
                                2.0 * r.column_partition().rows());
  return std::bit_ceil(static_cast<unsigned>(std::clamp(slots, 128.0, 8192.0)));
}

Buffer<double> row_scales(const FloatMatrix& matrix, const double* row_norms) {
  const Ghosted<double> fetched = matrix.halo().fetch(row_norms);
  const GhostedView<double> norms = fetched.view();
  const BasicCsrView<float> r = matrix.csr();
  Buffer<double> scales(matrix.queue(), r.rows);
  double* const out = scales.data();
  fold_rows<double>(
      matrix, Plus{},
      [=] RONDO_HD(Index, Offset k) { return std::fabs(r.values[k] * norms[r.columns[k]]); },
      [=] RONDO_HD(Index row, double bound) {
        out[row] = std::scalbn(1.0, static_cast<int>(std::fmin(61 - std::logb(bound), 1020.0)));
      });
  return scales;
}

/// All that a worker's rows of C are made of.
struct ProductInput {
  GhostRows<double> a_rows;
  GhostRows<float> p_rows;
  Buffer<double> scales;
  RowAccumulator accumulator;

  ProductInput(const FloatMatrix& r, const Matrix& a, const FloatMatrix& p, const double* row_norms)
      : a_rows(a, r.halo()),
        p_rows(p, Exchange(p.worker(), p.row_partition(), a_rows.ghosts())),
        scales(row_scales(r, row_norms)),
        accumulator{r.csr(),          a_rows.view(),    p_rows.view(),
                    lane_bits_for(a), lane_bits_for(p), scales.data()} {}
};

/// Rows of C, each at its start. While their lengths are unknown they lie in no order.
struct RowStore {
  Buffer<Offset> starts;
  Buffer<Index> columns;
  Buffer<double> values;
};

/// Forms the rows into `store`, with larger tables until all fit; those for which it has no room
/// are only counted. Returns the nonzeros.
Offset form_unordered(Queue& queue, RowAccumulator accumulator, RowStore& store, Offset* lengths,
                      ProductPlan& plan) {
  Buffer<Index> misfits(queue, store.starts.size());
  Buffer<std::int64_t> counts(queue, 2);
  accumulator.out = {store.starts.data(), store.columns.data(), store.values.data()};
  accumulator.draft = {std::ssize(store.columns), counts.data(), counts.data() + 1, misfits.data(),
                       lengths};
  for (queue.zero(counts);; queue.zero(counts.view().subview(1, 1))) {
    run(queue, accumulator, plan.back());
    const std::vector<std::int64_t> found = queue.read(counts);
    if (found[1] == 0) return found[0];
    const Offset slots = std::min(4 * plan.back().slots, Offset{1} << 32);
    plan.push_back({slots, Buffer<Index>(queue, misfits.view().subview(0, found[1]))});
  }
}

void copy_in_order(Queue& queue, RowStore& store, RowOutput to) {
  constexpr int kLanes = 8;
  const RowOutput from{store.starts.data(), store.columns.data(), store.values.data()};
  for_each(queue, std::ssize(store.starts) * kLanes, [=] RONDO_HD(Offset thread) {
    const Offset row = thread / kLanes;
    const Offset source = from.starts[row];
    const Offset target = to.starts[row];
    const Offset length = source < 0 ? 0 : to.starts[row + 1] - target;
    for (Offset k = thread % kLanes; k < length; k += kLanes) {
      const double value = from.values[source + k];
      to.columns[target + k] = from.columns[source + k];
      to.values[target + k] = value;
    }
  });
}

/// Keeps only the ghosts that occur, in ascending order.
void renumber(Queue& queue, LocalToGlobal to_global, Csr& csr) {
  Buffer<GlobalIndex> global(queue, csr.columns.size());
  GlobalIndex* const out = global.data();
  const Index* const columns = csr.columns.data();
  for_each(queue, std::ssize(global), [=] RONDO_HD(Offset k) { out[k] = to_global(columns[k]); });
  csr.columns = {};
  localize<GlobalIndex>(queue, global, to_global.first, to_global.own, csr);
}

}  // namespace

std::optional<Matrix> triple_product(const FloatMatrix& r, const Matrix& a, const FloatMatrix& p,
                                     const double* row_norms, ProductPlan& plan,
                                     Offset most_nonzeros) {
  Queue& queue = r.queue();
  const ProductInput input(r, a, p, row_norms);
  RowAccumulator accumulator = input.accumulator;
  Csr csr{.offsets = Buffer<Offset>(queue, r.rows() + 1)};
  const std::size_t room = a.nonzeros() * 5 / 8;
  RowStore unordered{Buffer<Offset>(queue, r.rows()), {queue, room}, {queue, room}};
  plan.clear();
  plan.push_back({first_table_size(r, a)});
  const Offset nonzeros = form_unordered(queue, accumulator, unordered, csr.offsets.data(), plan);
  if (host_comm(r.worker()).all_reduce(nonzeros, Operation::plus) > most_nonzeros) return {};

  enqueue_counts_to_offsets(queue, csr.offsets);
  csr.columns = Buffer<Index>(queue, nonzeros);
  Buffer<double> values(queue, nonzeros);
  accumulator.out = {csr.offsets.data(), csr.columns.data(), values.data()};
  copy_in_order(queue, unordered, accumulator.out);
  if (std::cmp_greater(nonzeros, room)) {
    accumulator.drafted = unordered.starts.data();
    for (const RowBatch& batch : plan) run(queue, accumulator, batch);
  }
  unordered = {};
  if (!input.p_rows.ghosts().empty()) renumber(queue, accumulator.p.ghosts.global, csr);
  return Matrix({r.worker(), r.row_partition(), p.column_partition(), std::move(csr)},
                std::move(values));
}

void triple_product_values(const FloatMatrix& r, const Matrix& a, const FloatMatrix& p,
                           const double* row_norms, const ProductPlan& plan, Matrix& c) {
  const RowOutput out{const_cast<Offset*>(c.csr().offsets), nullptr, c.values().data()};
  ProductInput input(r, a, p, row_norms);
  input.accumulator.out = out;
  for (const RowBatch& batch : plan) run(c.queue(), input.accumulator, batch);
}

}  // namespace rondo::detail

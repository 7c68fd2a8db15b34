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

/// The rows of A and of P that a worker's rows of R reach.
struct Reach {
  GhostRows<double> a;
  GhostRows<float> p;

  explicit Reach(const Factors& factors)
      : a(factors.a, factors.r.pattern.import()),
        p(factors.p,
          Import(factors.p.pattern.worker(), factors.p.pattern.row_partition(), a.ghosts())) {}
};

/// A guess: a row of RA reaches one step further than that of R. The fewer the rows, the less a
/// large table costs beside a second try.
Offset first_table_size(const Factors& factors) {
  const Pattern& r = factors.r.pattern;
  const double slack = r.rows() < 1 << 8 ? 8 : r.rows() < 1 << 15 ? 2 : 1;
  const double slots =
      std::min(slack * (4.5 * r.mean_length() + 2 * factors.a.pattern.mean_length()),
               2.0 * r.column_partition().rows());
  return std::bit_ceil(static_cast<unsigned>(std::clamp(slots, 128.0, 8192.0)));
}

Buffer<double> row_scales(const Factors& factors) {
  const Pattern& pattern = factors.r.pattern;
  const Imported<double> imported = pattern.import().fetch(factors.row_norms);
  const WithGhosts<double> norms = imported.view();
  const PatternView r = pattern.view();
  const float* const values = factors.r.values;
  Buffer<double> scales(pattern.queue(), r.rows);
  double* const out = scales.data();
  fold_rows<double>(
      pattern.queue(), r, Plus{},
      [=] RONDO_HD(Index, Offset k) { return std::fabs(values[k] * norms[r.columns[k]]); },
      [=] RONDO_HD(Index row, double bound) {
        out[row] = std::scalbn(1.0, static_cast<int>(std::fmin(61 - std::logb(bound), 1020.0)));
      });
  return scales;
}

RowAccumulator accumulator_of(const Factors& factors, const Reach& reach, const double* scales) {
  return {factors.r.pattern.view(), factors.r.values, reach.a.view(), reach.p.view(), scales};
}

/// C's rows in no order. It has room for most of A's nonzeros; what does not fit is only counted.
class Drafted {
 public:
  Drafted(const Factors& factors, RowAccumulator accumulator, Offset* lengths)
      : queue_(factors.r.pattern.queue()),
        starts_(queue_, accumulator.r.rows),
        columns_(queue_, factors.a.pattern.nonzeros() * 5 / 8),
        values_(queue_, columns_.size()) {
    Buffer<Index> misfits(queue_, starts_.size());
    Buffer<std::int64_t> counts(queue_, 2);
    accumulator.starts = starts_.data();
    accumulator.columns = columns_.data();
    accumulator.values = values_.data();
    accumulator.draft = {std::ssize(columns_), counts.data(), counts.data() + 1, misfits.data(),
                         lengths};
    batches.push_back({first_table_size(factors)});
    for (queue_.zero(counts);; queue_.zero(counts.view().subview(1, 1))) {
      run(queue_, accumulator, batches.back());
      const std::vector<std::int64_t> found = queue_.read(counts);
      nonzeros = found[0];
      if (found[1] == 0) return;
      const Offset slots = std::min(4 * batches.back().slots, Offset{1} << 32);
      batches.push_back({slots, Buffer<Index>(queue_, misfits.view().subview(0, found[1]))});
    }
  }

  /// Puts the rows where `accumulator` would, and has it form those that found no room.
  void deliver(RowAccumulator accumulator) const {
    constexpr int kLanes = 8;
    const Offset* const from = starts_.data();
    const Index* const columns = columns_.data();
    const double* const values = values_.data();
    const Offset* const to = accumulator.starts;
    Index* const to_columns = accumulator.columns;
    double* const to_values = accumulator.values;
    for_each(queue_, std::ssize(starts_) * kLanes, [=] RONDO_HD(Offset thread) {
      const Offset row = thread / kLanes;
      const Offset source = from[row];
      const Offset target = to[row];
      const Offset length = source < 0 ? 0 : to[row + 1] - target;
      for (Offset k = thread % kLanes; k < length; k += kLanes) {
        const double value = values[source + k];
        to_columns[target + k] = columns[source + k];
        to_values[target + k] = value;
      }
    });
    if (nonzeros <= std::ssize(columns_)) return;
    accumulator.drafted = from;
    for (const RowBatch& batch : batches) run(queue_, accumulator, batch);
  }

  std::vector<RowBatch> batches;
  Offset nonzeros = 0;

 private:
  Queue& queue_;
  Buffer<Offset> starts_;
  Buffer<Index> columns_;
  Buffer<double> values_;
};

/// Keeps only the ghosts that occur, in ascending order.
void renumber(Queue& queue, ColumnNames names, Csr& csr) {
  Buffer<GlobalIndex> global(queue, csr.columns.size());
  GlobalIndex* const out = global.data();
  const Index* const columns = csr.columns.data();
  for_each(queue, std::ssize(global), [=] RONDO_HD(Offset k) { out[k] = names(columns[k]); });
  csr.columns = {};
  localize<GlobalIndex>(queue, global, names.first, names.own, csr);
}

}  // namespace

std::optional<TripleProduct> triple_product(const Factors& factors, Offset most_nonzeros) {
  const Pattern& r = factors.r.pattern;
  Queue& queue = r.queue();
  const Reach reach(factors);
  const Buffer<double> scales = row_scales(factors);
  RowAccumulator accumulator = accumulator_of(factors, reach, scales.data());
  Csr csr{.offsets = Buffer<Offset>(queue, r.rows() + 1)};
  Buffer<double> values;
  std::vector<RowBatch> batches;
  {
    Drafted drafted(factors, accumulator, csr.offsets.data());
    if (host_comm(r.worker()).all_reduce(drafted.nonzeros, Operation::plus) > most_nonzeros)
      return {};
    enqueue_counts_to_offsets(queue, csr.offsets);
    csr.columns = Buffer<Index>(queue, drafted.nonzeros);
    values = Buffer<double>(queue, drafted.nonzeros);
    accumulator.starts = csr.offsets.data();
    accumulator.columns = csr.columns.data();
    accumulator.values = values.data();
    drafted.deliver(accumulator);
    batches = std::move(drafted.batches);
  }
  if (!reach.p.ghosts().empty()) renumber(queue, reach.p.view().names, csr);
  return TripleProduct{
      {r.worker(), r.row_partition(), factors.p.pattern.column_partition(), std::move(csr)},
      std::move(values),
      std::move(batches)};
}

void multiply_again(const Factors& factors, TripleProduct& c) {
  if (c.values.empty()) c.values = Buffer<double>(c.pattern.queue(), c.pattern.nonzeros());
  const Reach reach(factors);
  const Buffer<double> scales = row_scales(factors);
  RowAccumulator accumulator = accumulator_of(factors, reach, scales.data());
  accumulator.starts = const_cast<Offset*>(c.pattern.view().offsets);
  accumulator.values = c.values.data();
  for (const RowBatch& batch : c.batches) run(c.pattern.queue(), accumulator, batch);
}

}  // namespace rondo::detail

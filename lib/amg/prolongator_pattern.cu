#include <cmath>

#include "amg/prolongator.hpp"
#include "amg/row_walk.hpp"
#include "amg/strength.hpp"
#include "runtime/scan.hpp"

namespace rondo::detail {
namespace {

/// A row keeps an aggregate if its couplings to it add up to this share of its largest.
constexpr float kKept = 0.3F;

/// A row's couplings to other aggregates, summed by aggregate in the order that it meets them. The
/// first few stay in registers, which memory that a loop indexes cannot.
class Couplings {
 public:
  struct Coupling {
    Index target;
    double size;
  };
  static constexpr int kFirst = 7;
  static constexpr int kLater = kMostAggregates - 1 - kFirst;

  RONDO_HD explicit Couplings(Coupling* later) : later_(later) {}

  RONDO_HD void add(Index target, double size) {
    bool is_placed = false;
    RONDO_UNROLL
    for (int slot = 0; slot < kFirst; ++slot) {
      const bool here = !is_placed && (slot == count_ || first_[slot].target == target);
      if (here) first_[slot] = {target, first_[slot].size + size};
      count_ += here && slot == count_;
      is_placed |= here;
    }
    if (is_placed) return;
    int slot = 0;
    while (kFirst + slot < count_ && later_[slot].target != target) ++slot;
    if (slot == kLater) return;
    const bool is_new = kFirst + slot == count_;
    later_[slot] = {target, is_new ? size : later_[slot].size + size};
    count_ += is_new;
  }

  template <class Use>
  RONDO_HD void for_each(Use use) const {
    RONDO_UNROLL
    for (int slot = 0; slot < kFirst; ++slot) {
      if (slot < count_) use(first_[slot].target, first_[slot].size);
    }
    for (int slot = 0; kFirst + slot < count_; ++slot) use(later_[slot].target, later_[slot].size);
  }

 private:
  Coupling first_[kFirst]{};
  Coupling* later_;
  int count_ = 0;
};

/// Lists the aggregates that a row keeps, in scratch memory that has room for one more than its
/// entries.
struct ColumnChooser {
  AggregatedRows matrix;
  Offset longest_smoothed;
  int m;
  Index* lists;
  Offset* lengths;

  [[nodiscard]] RONDO_HD Index* list_of(Index row) const {
    return lists + matrix.a.offsets[row] + row;
  }
  [[nodiscard]] RONDO_HD bool is_smoothed(Index row) const {
    return matrix.aggregate_of[row] >= 0 && matrix.a.length(row) <= longest_smoothed;
  }

  RONDO_HD void operator()(Index row) const {
    const Index own = matrix.aggregate_of[row];
    Couplings::Coupling later[Couplings::kLater];
    Couplings couplings(later);
    double largest = 0;
    const auto add = [&](Index column, Index target, double value) {
      const double size = std::fabs(value);
      if (column != row && size > largest) largest = size;
      if (target >= 0 && target != own) couplings.add(target, size);
    };
    if (is_smoothed(row)) matrix.walk(row, add);
    Index* const kept = list_of(row);
    int count = 0;
    if (own >= 0) kept[count++] = own;
    couplings.for_each([&](Index target, double size) {
      if (size > kKept * largest) kept[count++] = target;
    });
    lengths[row] = count * m;
  }

#ifdef __CUDACC__
  __device__ void by_warp(Index row, int lane) const {
    const Index own = matrix.aggregate_of[row];
    Index met = lane == 0 ? own : -1;
    double couplings = 0;
    double largest = 0;
    int slots = 1;
    const auto add = [&](Index target, double size) {
      if (!__any_sync(kAllLanes, met == target) && slots < kMostAggregates && slots++ == lane) {
        met = target;
      }
      if (met == target) couplings += size;
    };
    if (is_smoothed(row)) {
      matrix.walk_by_warp(row, lane, [&](Index column, Index target, double value) {
        if (column != row) largest = fmax(largest, fabs(value));
        broadcast_each(target == own ? -1 : target, fabs(value), add);
      });
    }
    largest = across_lanes(largest, Max{});
    const bool keeps = met >= 0 && (lane == 0 || couplings > kKept * largest);
    const unsigned kept = __ballot_sync(kAllLanes, keeps);
    if (keeps) list_of(row)[__popc(kept & ((1U << lane) - 1))] = met;
    if (lane == 0) lengths[row] = __popc(kept) * m;
  }
#endif
};

/// Copies those lists, in the order of the global columns. `lanes` threads share a row.
void put_in_order(Queue& queue, const ColumnChooser& chosen, LocalToGlobal global, Index* columns) {
  const int lanes = chosen.matrix.a.lanes;
  for_each(queue, Offset{chosen.matrix.a.rows} * lanes, [=] RONDO_HD(Offset thread) {
    const auto row = static_cast<Index>(lanes == 1 ? thread : thread / lanes);
    const Offset start = chosen.lengths[row];
    const int count = static_cast<int>(chosen.lengths[row + 1] - start) / chosen.m;
    const Index* const kept = chosen.list_of(row);
    for (auto slot = static_cast<int>(thread & (lanes - 1)); slot < count; slot += lanes) {
      const Index mine = kept[slot];
      int place = 0;
      for (int other = 0; other < count; ++other) place += global(kept[other]) < global(mine);
      for (int v = 0; v < chosen.m; ++v) columns[start + place * chosen.m + v] = mine + v;
    }
  });
}

}  // namespace

void choose_columns(const Matrix& a, const Index* aggregate_of, int mode_count, bool smoothed,
                    const Partition& coarse, Csr& csr) {
  Queue& queue = a.queue();
  const int id = a.worker().id();
  Buffer<Index> lists(queue, a.nonzeros() + a.rows());
  csr.offsets = Buffer<Offset>(queue, a.rows() + 1);
  const ColumnChooser chooser{{a.csr(), aggregate_of},
                              smoothed ? dense_length(a) : 0,
                              mode_count,
                              lists.data(),
                              csr.offsets.data()};
  for_each_of_rows(a, 1, chooser);
  csr.columns = Buffer<Index>(queue, counts_to_offsets(queue, csr.offsets));
  put_in_order(queue, chooser,
               {coarse.first(id), static_cast<Index>(coarse.count(id)), csr.ghosts.data()},
               csr.columns.data());
}

}  // namespace rondo::detail

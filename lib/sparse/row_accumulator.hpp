#pragma once

// How a group of threads forms one row of RAP. Include this from kernel files only.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "runtime/atomic.hpp"
#include "runtime/unroll.hpp"
#include "sparse/ghost_rows.hpp"

#ifdef __CUDACC__
#include "sparse/long_rows.cuh"
#endif

namespace rondo::detail {

inline constexpr int kEntriesALane = 4;

/// The threads that share a row: a block on a GPU, and a single one on the host.
struct RowThreads {
#ifdef __CUDA_ARCH__
  __device__ static int rank() { return threadIdx.x; }
  __device__ static int size() { return blockDim.x; }
  __device__ static void sync() { __syncthreads(); }
#else
  RONDO_HD static int rank() { return 0; }
  RONDO_HD static int size() { return 1; }
  RONDO_HD static void sync() {}
#endif
};

/// A hash table from columns to fixed-point sums, in memory that a group shares.
class ColumnTable {
 public:
  /// Each slot has a key, the halves of a sum, and a place in the list of those in use.
  RONDO_HD static constexpr Offset words(Offset slots) { return 4 * slots + 1; }

  /// `slots` is a power of two, from 32. The group must sync before it uses the table.
  RONDO_HD ColumnTable(unsigned* memory, Offset slots)
      : keys_(memory),
        low_(keys_ + slots),
        high_(low_ + slots),
        used_(high_ + slots),
        count_(used_ + slots),
        mask_(static_cast<unsigned>(slots - 1)),
        room_(static_cast<unsigned>(slots - slots / 8)) {
    while (Offset{1} << (32 - shift_) < slots) --shift_;
    for (Offset slot = RowThreads::rank(); slot < slots; slot += RowThreads::size()) vacate(slot);
    if (RowThreads::rank() == 0) *count_ = 0;
  }

  [[nodiscard]] RONDO_HD unsigned count() const { return *static_cast<volatile unsigned*>(count_); }
  /// Then some columns are missing.
  [[nodiscard]] RONDO_HD bool overflowed() const { return count() > room_; }
  /// Of the k-th column to arrive.
  [[nodiscard]] RONDO_HD Index column(unsigned k) const { return keys_[used_[k]]; }
  [[nodiscard]] RONDO_HD double sum(unsigned k) const {
    return static_cast<double>(
        static_cast<std::int64_t>(std::uint64_t{high_[used_[k]]} << 32 | low_[used_[k]]));
  }

  /// `term` loses its fraction.
  RONDO_HD void add(Index column, double term) const {
    const auto key = static_cast<unsigned>(column);
    unsigned slot = key * 0x9E3779B1U >> shift_;  // Fibonacci hashing.
    while (true) {
      unsigned found = static_cast<volatile unsigned*>(keys_)[slot];
      if (found == kVacant) {
        found = claim(keys_ + slot, key);
        if (found == kVacant) used_[atomic_add(count_, 1U)] = slot;
      }
      if (found == kVacant || found == key) break;
      slot = (slot + 1) & mask_;
      if (slot % 32 == 0 && overflowed()) return;
    }
    // In halves, because shared memory has no native 64-bit addition.
    const auto bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(term));
    const auto low = static_cast<unsigned>(bits);
    const unsigned carry = atomic_add(low_ + slot, low) + low < low ? 1 : 0;
    atomic_add(high_ + slot, static_cast<unsigned>(bits >> 32) + carry);
  }

  /// Calls `use(k, place)`, where `place` is the k-th column's among all in global order.
  template <bool kLong, class Use>
  RONDO_HD void for_each_in_order(const LocalToGlobal& global, Use use) const {
    const unsigned all = count();
#ifdef __CUDA_ARCH__
    if (kLong) sort_by_block(global);
    for (unsigned k = RowThreads::rank(); k < all; k += RowThreads::size())
      use(k, kLong ? k : place_of(column(k), global));
#else
    std::sort(used_, used_ + all,
              [&](unsigned a, unsigned b) { return global(keys_[a]) < global(keys_[b]); });
    for (unsigned k = 0; k < all; ++k) use(k, k);
#endif
  }

  /// Empties it in two steps, each of which must follow a sync.
  RONDO_HD void vacate_slots() const {
    for (unsigned k = RowThreads::rank(); k < count(); k += RowThreads::size()) vacate(used_[k]);
  }
  RONDO_HD void reset_count() const {
    if (RowThreads::rank() == 0) *count_ = 0;
  }

 private:
  static constexpr unsigned kVacant = ~0U;

  RONDO_HD void vacate(Offset slot) const {
    keys_[slot] = kVacant;
    low_[slot] = high_[slot] = 0;
  }

#ifdef __CUDACC__
  __device__ unsigned place_of(Index mine, const LocalToGlobal& global) const {
    const unsigned all = count();
    unsigned place = 0;
    if (global.ghosts == nullptr) {
      for (unsigned other = 0; other < all; ++other) place += column(other) < mine;
    } else {
      for (unsigned other = 0; other < all; ++other) place += global(column(other)) < global(mine);
    }
    return place;
  }

  /// Batcher's bitonic sort, in the form whose steps all ascend, so that any count will do.
  __device__ void sort_by_block(const LocalToGlobal& global) const {
    const unsigned all = count();
    for (unsigned run = 1; run < all; run *= 2) {
      for (unsigned gap = run; gap > 0; gap /= 2) {
        for (unsigned pair = threadIdx.x;; pair += blockDim.x) {
          const unsigned low = 2 * pair - (pair & (gap - 1));
          const unsigned high = low ^ (gap == run ? 2 * gap - 1 : gap);
          if (low >= all) break;
          if (high >= all) continue;
          const unsigned first = used_[low];
          const unsigned second = used_[high];
          if (global(keys_[first]) < global(keys_[second])) continue;
          used_[low] = second;
          used_[high] = first;
        }
        __syncthreads();
      }
    }
  }
#endif

  /// Returns the value before.
  RONDO_HD static unsigned claim(unsigned* at, unsigned key) {
#ifdef __CUDA_ARCH__
    return atomicCAS(at, kVacant, key);
#else
    const unsigned before = *at;
    if (before == kVacant) *at = key;
    return before;
#endif
  }

  unsigned *keys_, *low_, *high_, *used_, *count_;
  unsigned mask_;
  unsigned room_;
  int shift_ = 32;
};

struct RowOutput {
  /// Of the rows in `columns` and `values`. `RowPlacement` writes them, as -1 where it is full.
  Offset* starts;
  Index* columns;  ///< May be null.
  double* values;
};

/// Where rows go while their lengths are not yet known: one after another, as they are finished.
struct RowPlacement {
  Offset room = 0;
  std::int64_t* used = nullptr;  ///< Counts on past `room`.
  std::int64_t* overflow_count = nullptr;
  Index* overflowed = nullptr;  ///< The rows that did not fit the tables.
  Offset* lengths = nullptr;
};

/// For an exponent from -1022 to 1023.
RONDO_HD inline double power_of_two(int exponent) {
  return std::bit_cast<double>(std::int64_t{exponent + 1023} << 52);
}

/// Exponents that make whole numbers of a row's terms: 2^ra brings its 1-norm in RA below 2^62, and
/// 2^p keeps its entries in RAP there.
struct RowScales {
  int ra, p;

  [[nodiscard]] RONDO_HD double unit() const { return power_of_two(-p) / power_of_two(ra); }
};

/// Forms rows of C = RAP.
template <class Transfer>
struct RowAccumulator {
  BasicCsrView<Transfer> r;
  GhostedRows<double> a;
  GhostedRows<Transfer> p;
  /// Two to these powers of threads share a row of A, and of P, with about `kEntriesALane` each.
  int a_lane_bits, p_lane_bits;
  const RowScales* scales;
  RowOutput out;
  RowPlacement placement;
  /// If given, only the rows that have -1 here are formed.
  const Offset* placed;

  /// A row of C is shorter than that of RA, and the more so the longer that is.
  RONDO_HD static constexpr Offset slots_of_c(Offset slots) {
    return slots / (slots <= 512 ? 2 : 4);
  }
  RONDO_HD static constexpr Offset words(Offset slots) {
    return ColumnTable::words(slots) + ColumnTable::words(slots_of_c(slots));
  }

  /// Does every `stride`-th of `count` rows from `first`: those of `list`, if there is one. `kLong`
  /// is for rows of many thousand entries.
  template <bool kLong>
  RONDO_HD void form(unsigned* memory, Offset slots, const Index* list, Offset first, Offset stride,
                     Offset count) const {
    const ColumnTable ra(memory, slots);
    const ColumnTable rap(memory + ColumnTable::words(slots), slots_of_c(slots));
    for (Offset k = first; k < count; k += stride) {
      const Index row = list != nullptr ? list[k] : static_cast<Index>(k);
      if (placed != nullptr && placed[row] >= 0) continue;
      const Offset start = r.offsets[row];
      RowThreads::sync();
      combine<kLong>(ra, a, a_lane_bits, static_cast<unsigned>(r.length(row)), [&](unsigned e) {
        return Multiple{r.columns[start + e], r.values[start + e] * power_of_two(scales[row].ra)};
      });
      RowThreads::sync();
      combine<false>(rap, p, p_lane_bits, ra.overflowed() ? 0 : ra.count(), [&](unsigned e) {
        return Multiple{ra.column(e), ra.sum(e) * power_of_two(scales[row].p)};
      });
      RowThreads::sync();
      const bool fits = !ra.overflowed() && !rap.overflowed();
      if (placement.used != nullptr && RowThreads::rank() == 0) place_row(row, rap.count(), fits);
      ra.vacate_slots();
      RowThreads::sync();
      if (fits) deliver<kLong>(out.starts[row], rap, scales[row]);
      ra.reset_count();
      RowThreads::sync();
      rap.vacate_slots();
      RowThreads::sync();
      rap.reset_count();
    }
  }

 private:
  struct Multiple {
    Index row;
    double factor;
  };

  /// Adds a multiple of every `lanes`-th entry of a row to the table, from its `first`.
  template <class Value>
  RONDO_HD static void add_share(const ColumnTable& table, const Row<Value>& row, double factor,
                                 Index first, int lanes) {
    for (Index k = first; k < row.length && !table.overflowed(); k += kEntriesALane * lanes) {
      Index columns[kEntriesALane];
      Value entries[kEntriesALane];
      for (int u = 0; u < kEntriesALane; ++u) {
        const Index at = k + u * lanes < row.length ? k + u * lanes : k;
        columns[u] = row.columns[at];
        entries[u] = row.values[at];
      }
      RONDO_UNROLL
      for (int u = 0; u < kEntriesALane; ++u) {
        if (k + u * lanes < row.length) table.add(columns[u], factor * entries[u]);
      }
    }
  }

  /// Adds `count` multiples of rows.
  template <bool kLong, class Value, class Which>
  RONDO_HD static void combine(const ColumnTable& table, const GhostedRows<Value>& rows,
                               int lane_bits, unsigned count, Which which) {
    const int bits = RowThreads::size() == 1 ? 0 : lane_bits;
    const int lanes = 1 << bits;
    const int lane = RowThreads::rank() & (lanes - 1);
#ifdef __CUDA_ARCH__
    if constexpr (kLong) {
      for (unsigned base = 0; base < count; base += blockDim.x >> bits) {
        const unsigned e = base + (threadIdx.x >> bits);
        const Multiple mine = which(e < count ? e : base);
        const bool is_long = e < count && is_long_for(lanes, rows[mine.row].length);
        if (e < count && !is_long) add_share(table, rows[mine.row], mine.factor, lane, lanes);
        for_each_asking(is_long && lane == 0, [&](unsigned thread) {
          const Multiple theirs = which(base + (thread >> bits));
          add_share(table, rows[theirs.row], theirs.factor, threadIdx.x, blockDim.x);
        });
      }
    }
#endif
    for (unsigned e = RowThreads::rank() >> bits; !kLong && e < count;
         e += RowThreads::size() >> bits) {
      const Multiple multiple = which(e);
      add_share(table, rows[multiple.row], multiple.factor, lane, lanes);
    }
  }

  RONDO_HD void place_row(Index row, Offset length, bool fits) const {
    if (!fits) {
      placement.overflowed[atomic_add(placement.overflow_count, 1)] = row;
      return;
    }
    const Offset start = atomic_add(placement.used, length);
    out.starts[row] = start + length <= placement.room ? start : -1;
    placement.lengths[row] = length;
  }

  template <bool kLong>
  RONDO_HD void deliver(Offset start, const ColumnTable& rap, RowScales scale) const {
    if (start < 0) return;
    const double unit = scale.unit();
    rap.for_each_in_order<kLong>(p.ghosts.global, [&](unsigned k, unsigned place) {
      if (out.columns != nullptr) out.columns[start + place] = rap.column(k);
      out.values[start + place] = rap.sum(k) * unit;
    });
  }
};

}  // namespace rondo::detail

#pragma once

// Where a group of threads adds up the entries of one row. Include this from kernel files only.

#include <algorithm>
#include <cstdint>

#include "runtime/atomic.hpp"
#include "sparse/csr.hpp"

namespace rondo::detail {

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

  [[nodiscard]] RONDO_HD unsigned room() const { return room_; }

  /// `term` loses its fraction.
  RONDO_HD void add(Index column, double term) const {
    if (overflowed()) return;
    const Entry entry = enter(column);
    if (entry.is_new) used_[atomic_add(count_, 1U)] = entry.slot;
    add_at(entry.slot, term);
  }

  /// Enters `count` distinct columns into an empty table, as if they had arrived in their order.
  template <class ColumnOf>
  RONDO_HD void expect(unsigned count, ColumnOf column_of) const {
    if (RowThreads::rank() == 0) *count_ = count;
    for (unsigned k = RowThreads::rank(); k < count; k += RowThreads::size())
      used_[k] = enter(column_of(k)).slot;
  }
  /// A quicker `add`, for one of those columns.
  RONDO_HD void add_expected(Index column, double term) const {
    unsigned slot = home_of(column);
    while (keys_[slot] != static_cast<unsigned>(column)) slot = (slot + 1) & mask_;
    add_at(slot, term);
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

  struct Entry {
    unsigned slot;
    bool is_new;
  };

  /// By Fibonacci hashing.
  [[nodiscard]] RONDO_HD unsigned home_of(Index column) const {
    return static_cast<unsigned>(column) * 0x9E3779B1U >> shift_;
  }

  /// A full table, which has overflowed, gives another column's slot. The loop has one exit, so
  /// that a warp goes on as one.
  [[nodiscard]] RONDO_HD Entry enter(Index column) const {
    const auto key = static_cast<unsigned>(column);
    const unsigned home = home_of(column);
    unsigned slot = home - 1;
    unsigned found = kVacant;
    do {
      slot = (slot + 1) & mask_;
      found = static_cast<volatile unsigned*>(keys_)[slot];
      if (found == kVacant) found = claim(keys_ + slot, key);
    } while (found != kVacant && found != key && ((slot + 1) & mask_) != home);
    return {slot, found == kVacant};
  }

  /// In halves, because shared memory has no native 64-bit addition.
  RONDO_HD void add_at(unsigned slot, double term) const {
    const auto bits = static_cast<std::uint64_t>(static_cast<std::int64_t>(term));
    const auto low = static_cast<unsigned>(bits);
    const unsigned carry = atomic_add(low_ + slot, low) + low < low ? 1 : 0;
    atomic_add(high_ + slot, static_cast<unsigned>(bits >> 32) + carry);
  }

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

}  // namespace rondo::detail

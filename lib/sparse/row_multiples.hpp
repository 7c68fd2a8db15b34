#pragma once

// How a block of threads shares the terms of a sum of rows. Include this from kernel files only.

#include <algorithm>

#include "sparse/ghost_rows.hpp"

#ifdef __CUDACC__
#include "sparse/long_rows.cuh"
#endif

namespace rondo::detail {

struct RowMultiple {
  Index row;
  double factor;
};

#ifdef __CUDACC__
/// The terms of up to 32 multiples, one from each lane of a warp, laid end to end. The lanes take
/// them in turn, so all are busy and read side by side, whatever the lengths of the rows.
template <class Value>
class WarpTerms {
 public:
  struct Term {
    Index column = -1;  ///< So where there is none.
    Value entry = 0;
    double factor = 0;
  };

  /// The lanes that `have` a multiple come first. An empty row takes up one place.
  __device__ WarpTerms(const GhostedRows<Value>& rows, bool have, RowPlace row, double factor)
      : rows_(rows), factor_(factor) {
    const int places = have ? max(row.length, 1) : 0;
    int end = places;
#pragma unroll
    for (int step = 1; step < 32; step *= 2) {
      const int theirs = __shfl_up_sync(kAllLanes, end, step);
      if (lane() >= step) end += theirs;
    }
    count_ = __shfl_sync(kAllLanes, end, 31);
    last_ = have ? end - 1 : -1;
    origin_ = 4 * (row.start - (end - places)) + (row.length == 0 ? kEmpty : 0) +
              (row.is_own ? 0 : kGhost);
  }

  /// The loads of one turn are under way during the one before.
  template <class Add>
  __device__ void each(Add add) {
    Term next = take(0);
    for (int first = 0; first < count_; first += 32) {
      const Term term = next;
      if (first + 32 < count_) next = take(first + 32);
      if (term.column >= 0) add(term.column, term.factor * term.entry);
    }
  }

 private:
  static constexpr int kGhost = 1, kEmpty = 2;

  __device__ static int lane() { return threadIdx.x % 32; }

  /// The lane's term of the next 32. Its row follows from how many rows end before it.
  __device__ Term take(int first) {
    const auto last = static_cast<unsigned>(last_ - first);
    const unsigned ends = or_across_lanes(last < 32 ? 1U << last : 0);
    const int source = ended_ + __popc(ends & ((1U << lane()) - 1));
    ended_ += __popc(ends);
    const Offset origin = __shfl_sync(kAllLanes, origin_, source);
    Term term{.factor = __shfl_sync(kAllLanes, factor_, source)};
    if (first + lane() < count_ && (origin & kEmpty) == 0) {
      const Offset at = (origin >> 2) + (first + lane());
      const bool is_own = (origin & kGhost) == 0;
      term.column = (is_own ? rows_.own.columns : rows_.ghosts.columns)[at];
      term.entry = (is_own ? rows_.own.values : rows_.ghosts.values)[at];
    }
    return term;
  }

  const GhostedRows<Value>& rows_;
  double factor_;
  Offset origin_;  ///< Four times the entry that place 0 would have in the lane's row, and flags.
  int last_, count_, ended_ = 0;
};
#endif

/// From a whole block, whose warps number a power of two. Calls `add(column, term)` for the first
/// `most` entries of each of the `count` multiples `which(e)`. With `kLong`, a long row gets all
/// threads.
template <bool kLong, class Value, class Which, class Add>
RONDO_HD void for_each_term(const GhostedRows<Value>& rows, unsigned count, unsigned most,
                            Which which, Add add) {
  const auto add_row = [&](RowMultiple multiple, Index first, Index stride) {
    const Row<Value> row = rows[multiple.row];
    for (Offset k = first; k < std::min<Offset>(row.length, most); k += stride)
      add(row.columns[k], multiple.factor * row.values[k]);
  };
#ifdef __CUDA_ARCH__
  constexpr int kLongRowLanes = 4;
  const unsigned share = (count + blockDim.x / 32 - 1) >> (__ffs(blockDim.x / 32) - 1);
  for (unsigned done = 0; done < share; done += 32) {
    const auto taken_by = [&](unsigned thread) { return thread / 32 * share + done + thread % 32; };
    const bool have = done + threadIdx.x % 32 < share && taken_by(threadIdx.x) < count;
    const RowMultiple mine = have ? which(taken_by(threadIdx.x)) : RowMultiple{};
    RowPlace row = have ? rows.place(mine.row) : RowPlace{};
    const bool is_long = kLong && is_long_for(kLongRowLanes, row.length);
    row.length = is_long ? 0 : min(static_cast<unsigned>(row.length), most);
    WarpTerms<Value>(rows, have, row, mine.factor).each(add);
    if constexpr (kLong) {
      for_each_asking(is_long, [&](unsigned thread) {
        add_row(which(taken_by(thread)), threadIdx.x, blockDim.x);
      });
    }
  }
#else
  for (unsigned e = 0; e < count; ++e) add_row(which(e), 0, 1);
#endif
}

}  // namespace rondo::detail

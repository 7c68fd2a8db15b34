#pragma once

// The caller's work on each row of a product, which is done in the product's kernel. Include this
// from kernel files only.
//
// It is a `use(i, sum)`. One that reads other vectors may do so in a `fetch(i)` of its own, whose
// loads then travel with the row's, and is called as `use(i, sum, fetched)`.

#include "comm/sum.hpp"
#include "sparse/partition.hpp"

namespace rondo::detail {

/// Entries of a row that a thread loads before it uses the first.
inline constexpr int kInFlight = 8;

#ifdef __CUDACC__
/// The same address, which the compiler must keep. Else it adds up its parts again for each load.
template <class T>
__device__ T* opaque(T* address) {
  asm("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
  return address;
}
#endif

struct NothingFetched {};

template <class Use>
RONDO_HD auto fetch_for(const Use& use, Index row) {
  if constexpr (requires { use.fetch(row); }) {
    return use.fetch(row);
  } else {
    return NothingFetched{};
  }
}

template <class Use, class X, class Fetched>
RONDO_HD auto use_row(const Use& use, Index row, X sum, const Fetched& fetched) {
  if constexpr (std::is_same_v<Fetched, NothingFetched>) {
    return use(row, sum);
  } else {
    return use(row, sum, fetched);
  }
}

/// What a product's kernel does with its rows: it only uses them, or also adds up what that gives.
template <class Use>
struct UseRows {
  /// For each multiprocessor: as many as its registers hold with no spills, for floats.
  static constexpr int kBlocks = 4;
  static constexpr bool kSums = false;
  static constexpr bool kManySums = false;
  Use use;

  RONDO_HD static int begin() { return 0; }
  template <class X, class Fetched>
  RONDO_HD void take(int, Index row, X sum, const Fetched& fetched) const {
    use_row(use, row, sum, fetched);
  }
  void end(int) const {}
  RONDO_HD void end_grid(int) const {}
};

template <class Accumulator, class Use, class Then>
struct SumRows {
  static constexpr int kBlocks = Accumulator::kPlain ? 4 : 3;
  static constexpr bool kSums = true;
  /// They take the registers of one block.
  static constexpr bool kManySums = Accumulator::kTerms > 4;
  using Partial = typename Accumulator::Partial;
  Use use;
  SumSink<Accumulator, Then> sink;

  RONDO_HD static Partial begin() { return Accumulator::zero(); }
  template <class X, class Fetched>
  RONDO_HD void take(Partial& partial, Index row, X sum, const Fetched& fetched) const {
    Accumulator::add(partial, use_row(use, row, sum, fetched));
  }
  void end(const Partial& partial) const { sink.deliver(partial); }
#ifdef __CUDACC__
  __device__ void end_grid(const Partial& partial) const { sink.collect(partial); }
#endif
};

}  // namespace rondo::detail

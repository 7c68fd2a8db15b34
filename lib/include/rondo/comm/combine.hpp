#pragma once

// The second half of every reduction, the public ones and the solver's fused ones alike.

#include "rondo/comm/operators.hpp"
#include "rondo/comm/team.hpp"
#include "rondo/runtime/launch.hpp"

namespace rondo::detail {

template <class T, class Op, class Then>
struct FoldThen {
  const T* values;
  int count;
  Op op;
  Then then;

  RONDO_HD void operator()() const {
    T total = values[0];
    for (int k = 1; k < count; ++k) total = op(total, values[k]);
    then(total);
  }
};

/// Combines the workers' partial results, and calls `then(total)` on one thread of every device.
/// `slots` has room for a T of each worker, and holds this worker's at its id.
template <class T, class Op, class Then>
void combine(Worker& worker, T* slots, Op op, Then then) {
  Communicator& comm = worker.comm();
  const View<T> mine(slots + comm.id(), 1);
  into_scratch(worker.queue(), [&] {
    if constexpr (kNative<T, Op>) {
      comm.all_reduce(mine, mine, op);
    } else {
      comm.all_gather(mine, View<T>(slots, comm.size()));
    }
  });
  constexpr bool kCombined = kNative<T, Op>;
  single(worker.queue(), FoldThen<T, Op, Then>{kCombined ? mine.data() : slots,
                                               kCombined ? 1 : comm.size(), op, then});
}

}  // namespace rondo::detail

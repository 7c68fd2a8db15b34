#pragma once

// Several solves with one A and one M, at once. Each column is an ordinary `Iteration`, with its
// own recurrence and its own verdict. Their work goes on tapes, which are played together: so a
// product, a preconditioner and a reduction go out once for all columns, whatever the method. A
// column whose pass or solve is over waits behind its closed gate.

#include <deque>

#include "krylov/iteration.hpp"
#include "krylov/joints.hpp"

namespace rondo::detail {

class Lockstep {
 public:
  /// Collective, for up to `kMostColumns`. The arguments are those that made `single`, whose
  /// preconditioner it refers to. That must be capturable, and A a matrix.
  Lockstep(const Problem& problem, OptionTree& tree, const Equations& equations,
           const Iteration& single, int columns);
  ~Lockstep();
  Lockstep(const Lockstep&) = delete;
  Lockstep& operator=(const Lockstep&) = delete;

  [[nodiscard]] int size() const { return static_cast<int>(columns_.size()); }
  /// Collective, for up to `size` requests, none of which `continues`. Returns when all x are
  /// there.
  std::vector<Outcome> solve(std::span<const Request> requests, Progress* progress);
  [[nodiscard]] Iteration& column(int k) { return *columns_[k].iteration; }

 private:
  struct Column {
    SumWorkspace sums;
    std::optional<NullBasis> left, declared;
    std::unique_ptr<Operator> a;
    std::unique_ptr<Iteration> iteration;
  };

  void add_column(const Problem& problem, OptionTree& tree, Equations equations);
  Tape tape(const std::function<void()>& work);
  /// Enqueues the `work` of all columns.
  void play(const std::function<void(Iteration&, int)>& work);
  void reserve_messages();
  void record();
  void enqueue_pass();
  void enqueue_solve();
  /// A column with no request sits out.
  void run(const std::vector<std::optional<Request>>& requests, Progress* progress);

  Worker& worker_;
  LoopMode mode_;
  BlockMatrix block_a_;
  std::unique_ptr<BlockOperator> block_m_;
  OperatorJoint a_, m_;
  CollectiveJoint all_reduce_, all_gather_;
  std::deque<Column> columns_;
  std::unique_ptr<Loop> steps_, passes_;
  GraphExec graph_;
};

}  // namespace rondo::detail

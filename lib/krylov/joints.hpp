#pragma once

// What the columns of a `Lockstep` share.

#include "op/block_operator.hpp"
#include "runtime/tape.hpp"

namespace rondo::detail {

class OperatorJoint : public Joint {
 public:
  OperatorJoint(Operator& whole, BlockOperator& block) : whole_(whole), block_(block) {}

  /// The operator as a column sees it. It is only applied on a tape.
  [[nodiscard]] std::unique_ptr<Operator> for_column();
  void enqueue(std::span<const Part> parts) override;

 private:
  Operator& whole_;
  BlockOperator& block_;
};

/// Packs the columns' parts of a collective into one.
class CollectiveJoint : public Joint {
 public:
  enum class Kind { all_reduce, all_gather };

  CollectiveJoint(Worker& worker, Kind kind) : worker_(worker), kind_(kind) {}

  /// Makes room for so many bytes from all columns of a worker.
  void reserve(std::size_t bytes);
  void enqueue(std::span<const Part> parts) override;

 private:
  [[nodiscard]] int copies() const { return kind_ == Kind::all_gather ? worker_.team_size() : 1; }

  Worker& worker_;
  Kind kind_;
  Buffer<double> packed_;
};

}  // namespace rondo::detail

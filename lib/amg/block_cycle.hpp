#pragma once

#include "amg/cycle.hpp"
#include "op/block_operator.hpp"

namespace rondo::detail {

/// The numbers that a fused cycle holds of a level.
template <class Real>
struct LevelNumbers {
  const BasicMatrix<Real>* a;
  const Real* inverse;       ///< Of the smoother's diagonal.
  const CoarseLevel* level;  ///< Null for the finest.
};

/// That cycle for several columns. It refers to the numbers and to the plan.
template <class Real>
std::unique_ptr<BlockOperator> make_block_cycle(const std::vector<LevelNumbers<Real>>& levels,
                                                const CyclePlan& plan, int columns);

}  // namespace rondo::detail

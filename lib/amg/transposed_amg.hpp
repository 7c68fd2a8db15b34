#pragma once

#include "amg/cycle.hpp"
#include "op/registry.hpp"

namespace rondo::detail {

/// What multigrid has set up for A.
struct AmgSetUp {
  const std::vector<std::unique_ptr<Level>>& levels;
  const CyclePlan& plan;
  const Cycle* cycle;  ///< Null if the coarse solver takes the whole matrix.
  const AmgHierarchy& hierarchy;
};

/// Collective. Its transpose, for a `problem` with A^T. It refers to all of the `original`.
std::unique_ptr<Operator> make_transposed_amg(const Problem& problem, const Options& options,
                                              const AmgSetUp& original);

}  // namespace rondo::detail

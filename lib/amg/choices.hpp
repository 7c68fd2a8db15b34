#pragma once

// What multigrid's keys are where they are left to it.

#include "amg/coarsener.hpp"

namespace rondo::detail {

/// Whether it has dense rows, as a graph of small diameter does.
bool has_hubs(const Pattern& a, const MatrixTraits& traits);

/// Collective.
std::unique_ptr<Coarsener> make_coarsener(const Problem& problem, const Options& options);

/// After that.
const char* choose_smoother(const Problem& problem, const Options& options);

/// For a smoother that offers its steps, on one level of a hierarchy whose coarse nodes have
/// `coarse_block` unknowns.
std::vector<double> smoothing_steps(const Problem& problem, const Options& options,
                                    const AmgHierarchy& hierarchy, int coarse_block,
                                    std::size_t level);

}  // namespace rondo::detail

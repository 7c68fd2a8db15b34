#include "amg/choices.hpp"

#include <algorithm>

#include "amg/nodes.hpp"
#include "amg/strength.hpp"
#include "op/row_fields.hpp"

namespace rondo::detail {
namespace {

bool has_weak_diagonals(const MatrixTraits& traits) {
  return 4 * traits.outweighed_diagonals > traits.rows;
}

/// Aggregation has half the complexity, and is the faster wherever it converges well. It does not
/// for recirculating flow; around hubs; and where couplings of both signs hide the direction in
/// which errors are smooth, as on a mesh that does not follow an anisotropy. In that case the rows
/// must be as short as in two dimensions, for classical coarsening to be cheap.
/// A symmetric system is aggregated if it has `nodes`, which this then hands on.
bool suits_classical(const Problem& problem, std::optional<Numbering>& nodes) {
  constexpr Offset kShortRow = 12;
  const MatrixTraits& traits = *problem.traits;
  const Pattern& a = *problem.a.matrix();
  if (problem.unknowns.mode_count > 0) return false;
  const bool is_system = RowFields(problem).count > 1;
  // Its R is the transpose of P, which a far heavier row would rule.
  constexpr double kFarHeavier = 100;
  if (!traits.nearly_symmetric) return traits.heaviness <= kFarHeavier || is_system;
  if (is_system) {
    nodes = find_nodes(a, problem.unknowns);
    return !nodes;
  }
  return traits.is_diffusive() &&
         (has_hubs(a, traits) ||
          (has_weak_diagonals(traits) && traits.nonzeros < kShortRow * traits.rows));
}

/// Whether the coarse nodes have a rigid body's modes, but coarsen as those of a surface do.
bool is_thin_structure(const std::vector<AmgLevel>& levels, int coarse_block) {
  constexpr int kRigidModes = 6;
  constexpr int kNodesAPatch = 10;
  return coarse_block >= kRigidModes && levels.size() > 2 &&
         levels[1].rows < kNodesAPatch * levels[2].rows;
}

/// Two steps are best on nearly every level, on grids and on matrices from applications.
int sweeps_for(const Problem& problem, bool is_classical, const std::vector<AmgLevel>& levels,
               int coarse_block, std::size_t level) {
  const MatrixTraits& traits = *problem.traits;
  // So many points are coarse that one step leaves little, unless a flow carries it along.
  if (is_classical) return traits.symmetric ? 1 : 2;
  // Bending is ill served on every level, so each gets about as much work as the finest.
  if (is_thin_structure(levels, coarse_block)) {
    const Offset cheaper = traits.nonzeros / levels[level].nonzeros;
    return level == 0 ? 3 : static_cast<int>(std::clamp<Offset>(2 * cheaper, 2, 8));
  }
  // D grows with outweighed diagonals, which makes each step a weak one. A system's iterations
  // are decided by its coarse levels, and those of a wide stencil by its large aggregates.
  constexpr Offset kWideStencil = 32;
  const bool is_narrow = coarse_block == 1 && traits.nonzeros < kWideStencil * traits.rows;
  if (level == 0) return has_weak_diagonals(traits) && is_narrow ? 3 : 2;
  // Beside a large matrix, four on the third level cost 4% of a cycle and save 10% of the
  // iterations. Each level below that gains too, and pays for its launches once the matrix is that
  // much larger again. The third and fourth also pay while they coarsen along one axis alone.
  constexpr Offset kLarge = 8'000'000;
  constexpr int kLongestLine = 5;
  if (level < 2) return 2;
  const bool is_along_lines = level <= 3 && level + 1 < levels.size() &&
                              levels[level].rows < kLongestLine * levels[level + 1].rows;
  return is_along_lines || traits.nonzeros > kLarge * static_cast<Offset>(level - 1) ? 4 : 2;
}

}  // namespace

bool has_hubs(const Pattern& a, const MatrixTraits& traits) {
  return traits.longest_row > dense_length(a);
}

std::unique_ptr<Coarsener> make_coarsener(const Problem& problem, const Options& options) {
  std::optional<Numbering> nodes;
  if (!options.text("coarsening"))
    options.or_choose("coarsening", suits_classical(problem, nodes) ? "classical" : "aggregation");
  const bool is_classical = options.text("coarsening") == "classical";
  // Across a stretched bilinear element, the weak couplings are a quarter of the strong ones.
  options.or_choose("strength", is_classical ? "0.35" : "0.25");
  const double threshold = options.number("strength").value_or(0);
  if (is_classical) return make_classical(problem, threshold);
  if (!nodes) nodes = find_nodes(*problem.a.matrix(), problem.unknowns);
  return make_aggregation(problem, threshold, std::move(nodes));
}

// Divided by its 1-norm, a row with a feeble diagonal is hardly relaxed at all.
const char* choose_smoother(const Problem& problem, const Options& options) {
  if (problem.traits->nearly_symmetric) return "chebyshev";
  const bool needs_more =
      problem.traits->has_feeble_diagonal && options.text("coarsening") == "classical";
  return needs_more && !problem.sums.reproducible() ? "dilu" : "l1-jacobi";
}

std::vector<double> smoothing_steps(const Problem& problem, const Options& options,
                                    const AmgHierarchy& hierarchy, int coarse_block,
                                    std::size_t level) {
  const int sweeps = options.count("sweeps").value_or(sweeps_for(
      problem, options.text("coarsening") == "classical", hierarchy.levels, coarse_block, level));
  return type_of(options.part("smoother"))
      .smoothing_steps(sweeps, has_weak_diagonals(*problem.traits));
}

}  // namespace rondo::detail

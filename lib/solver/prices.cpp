#include "solver/prices.hpp"

#include <algorithm>
#include <cmath>

#include "comm/scatter.hpp"
#include "precond/direct/analysis.hpp"

namespace rondo::detail {
namespace {

// The host's, in microseconds, for MUMPS and for the analysis of ILU.
constexpr double kFlop = 1e-4;
constexpr double kFactorEntry = 0.02;  ///< To form it and to solve with it.
constexpr double kHostCall = 500;
constexpr double kFront = 2;       ///< For each row.
constexpr double kOrdering = 0.3;  ///< For each nonzero, as are the next two.
constexpr double kFactoring = 0.2;
constexpr double kLevelSets = 0.1;

/// Of a method that has nothing to go by.
constexpr double kManyIterations = 1000;

/// A pass is the arithmetic of an iteration of CG with Jacobi.
struct Work {
  double kernels = 0, waits = 0, passes = 0;

  [[nodiscard]] double on(const Machine& machine, const MatrixTraits& traits) const {
    return kernels * machine.kernel + waits * machine.wait +
           passes * machine.nonzero * static_cast<double>(traits.nonzeros);
  }
};

/// They grow as the root of the condition number. The slowest error is smooth, and fades as rows
/// leak: as much as the least does, or by the mean leak, thinned by how few rows it must travel to.
/// A single small eigenvalue costs little, so the guess stays within four times a cube's
/// iterations.
double jacobi_iterations(const MatrixTraits& traits) {
  const auto coupled = static_cast<double>(std::max<GlobalIndex>(traits.coupled_rows, 1));
  const double leaking = 1 - static_cast<double>(traits.balanced_rows) / coupled;
  const double least_eigenvalue = std::fmax(traits.least_leak, traits.mean_leak * leaking);
  return std::fmin(6 * std::sqrt(2 / least_eigenvalue), 10 * std::cbrt(traits.rows));
}

/// Under CG, and with the whole set-up.
Price price_of_part(Precond precond, const MatrixTraits& traits, const Machine& machine) {
  const auto time = [&](const Work& work) { return work.on(machine, traits); };
  const double amg_set_up = time({465, 1000, machine.set_up_passes});
  const double cycle = time({12, 9, 3.3});
  // Multigrid's coarse levels hold constants, so rows must nearly sum to zero.
  if (precond == Precond::amg && !traits.is_balanced())
    return {amg_set_up, cycle, kManyIterations / 2};
  if (precond == Precond::amg) return {amg_set_up, cycle, 12, true};
  if (is_multilevel(precond)) return {2 * amg_set_up, 3 * cycle, 25, true};
  if (precond == Precond::ilu) {
    const double level_sets = kHostCall + kLevelSets * static_cast<double>(traits.nonzeros);
    // A graph without cycles has no fill to drop, but may have a level for each row.
    if (traits.nonzeros <= 3 * traits.rows)
      return {level_sets, time({0, 3, 4}) + machine.level * static_cast<double>(traits.rows), 2};
    return {level_sets, time({50, 3, 4}), 200};
  }
  if (precond == part_named("dilu")) return {amg_set_up / 2, time({12, 3, 2}), 200};
  if (precond == Precond::chebyshev) return {time({50, 40, 10}), time({8, 8, 4}), 200};
  const bool is_scaled = precond == Precond::jacobi;
  return {0, time({3, 3, 1}), is_scaled ? jacobi_iterations(traits) : kManyIterations};
}

}  // namespace

Machine gpu_machine(int gpus, double wait) { return {4.3, wait, 7.5e-6 / gpus, 60, 2}; }

Machine host_machine(int workers) { return {1, 0, 3e-3 / workers, 170, 0}; }

Machine machine_of(Worker& worker, const TeamInfo& team, bool reproducible) {
  if (team.backend == Backend::host) return host_machine(reproducible ? 1 : team.workers);
  return reproducible ? gpu_machine() : gpu_machine(team.gpus, wait_of(worker));
}

Price price_of(const Recipe& recipe, const MatrixTraits& traits, const Machine& machine,
               std::int64_t expected_solves, bool has_blocks) {
  const auto nonzeros = static_cast<double>(traits.nonzeros);
  // With the fill of a plane mesh. New values need a new factorisation, so each solve bears one.
  // Its step goes through the host, where every worker waits for every other.
  if (recipe.precond == part_named("direct")) {
    return {2 * kHostCall + 2 * kFront * static_cast<double>(traits.rows) +
                nonzeros * (kOrdering + kFactoring + 4 * kFlop * std::sqrt(nonzeros)),
            Work{100, 300}.on(machine, traits)};
  }

  Price price = price_of_part(recipe.precond, traits, machine);
  price.refresh = price.set_up / 3;
  price.guess = Work{20, 8, 1.5}.on(machine, traits);
  price.guess_product = Work{0, 1, 0.3}.on(machine, traits);
  price.set_up /= static_cast<double>(expected_solves);
  if (recipe.precond == Precond::amg && has_blocks) price.is_made_for_it = false;
  if (!price.is_made_for_it && (has_blocks || recipe.method == Method::richardson))
    price.iterations = kManyIterations;
  if (machine.resides && recipe.method == Method::cg && recipe.precond == Precond::jacobi)
    price.iteration /= 2;
  if (recipe.method == Method::bicgstab) price.iteration *= 2, price.iterations /= 2;
  // GMRES reads half of its basis twice, and a pass moves some 20 vectors' worth.
  price.iteration += recipe.restart / 20.0 * Work{.passes = 1}.on(machine, traits) *
                     std::fmin(7 * static_cast<double>(traits.rows) / nonzeros, 1);
  return price;
}

double price_of_factoring(const DirectAnalysis& analysis, const MatrixTraits& traits) {
  return kHostCall + kFront * static_cast<double>(traits.rows) +
         kFactoring * static_cast<double>(traits.nonzeros) +
         kFactorEntry * analysis.factor_entries() + kFlop * analysis.flops();
}

}  // namespace rondo::detail

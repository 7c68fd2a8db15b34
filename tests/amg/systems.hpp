#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "gallery/gallery.hpp"
#include "rondo/solver.hpp"

namespace rondo::test {

using Entries = std::map<GlobalIndex, double>;

/// A matrix of which any worker can make any row.
struct Formula {
  GlobalIndex rows;
  std::function<Entries(GlobalIndex)> row;
};

/// Diffusion on n^3 cells. A face weighs the harmonic mean of `k(cell, axis)` on its sides.
Formula diffusion(GlobalIndex n, const std::function<double(GlobalIndex, int)>& k,
                  bool closed = false);
/// A chain with `hubs` rows and columns that reach all of it.
Formula chain_with_hubs(GlobalIndex rows, GlobalIndex hubs);

/// Blocks of unlike sizes; with more than two workers, the second has none.
Partition uneven(GlobalIndex rows, int workers);
gallery::DeviceRows tabulate(Worker& worker, const Formula& a, const Partition& partition);

/// A system on the shared team's devices.
class System {
 public:
  /// "NAME:N" from the gallery.
  explicit System(const std::string& problem);
  /// Under an uneven partition.
  explicit System(const Formula& a);

  /// Adds what the problem brings to the options.
  [[nodiscard]] Solver solver(SolverOptions options = {.precond = Precond::amg}) const;
  /// From x = 0, for b = 1 or, with `sines`, for a b in the matrix's range.
  Report solve(Solver& solver, bool sines = false) const;
  [[nodiscard]] Report solve(const SolverOptions& options = {.precond = Precond::amg},
                             bool sines = false) const;
  [[nodiscard]] std::vector<const double*> values() const;

 private:
  std::vector<gallery::Problem> parts_;
};

}  // namespace rondo::test

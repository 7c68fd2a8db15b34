#pragma once

// Smoothed aggregation (Vanek, Mandel and Brezina, 1996). docs/multigrid.md tells how it goes.
//
// Neither the hierarchy nor the cycle depends on the partition, to the last bit: choices follow
// hashes of global indices, and every sum has an order that global indices fix, or needs none.

#include <memory>

#include "precond/preconditioner.hpp"
#include "rondo/precond/amg/options.hpp"

namespace rondo::detail {

inline constexpr int kMostSweeps = 8;

/// What is known of the unknowns.
struct Unknowns {
  /// A node's unknowns are consecutive. This must divide the number of rows.
  int block_size = 1;
  /// Vectors that every level must represent. With none: a constant for each unknown of a node.
  int mode_count = 0;
  /// The worker's rows of them on its device, vector after vector. Only set-up reads them.
  const double* modes = nullptr;
};

/// Its `apply` takes residuals whose norm is within about 1e-20 and 1e10.
class Amg : public Preconditioner {
 public:
  [[nodiscard]] virtual const AmgHierarchy& hierarchy() const = 0;

  /// What this worker's part of a cycle reads and writes, if nothing stays in a cache. It waits.
  [[nodiscard]] virtual double cycle_bytes() const = 0;

  /// Whether `update` can follow values like these: the choices made at set-up still suit them.
  [[nodiscard]] virtual bool suits(const MatrixTraits& traits) const = 0;
};

/// Collective.
std::unique_ptr<Amg> make_amg(Matrix& a, const MatrixTraits& traits, const AmgOptions& options,
                              const Unknowns& unknowns = {});

}  // namespace rondo::detail

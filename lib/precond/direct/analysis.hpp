#pragma once

// What a sparse factorisation of a matrix would cost, before any number is factored.

#include <memory>

#include "op/registry.hpp"

namespace rondo::detail {

class Factorisation;

/// False in a build without MUMPS.
bool has_direct();

/// Its numbers are the same on every worker, and from run to run.
class DirectAnalysis {
 public:
  /// Of the factorisation.
  [[nodiscard]] double flops() const { return flops_; }
  /// A solve takes two operations for each, or four where the matrix is symmetric.
  [[nodiscard]] double factor_entries() const { return factor_entries_; }
  /// Of the host's memory, on the one rank that factors.
  [[nodiscard]] double bytes() const { return bytes_; }
  /// If not, the part refuses the matrix as `out_of_memory`.
  [[nodiscard]] bool fits() const { return fits_; }

 private:
  double flops_ = 0, factor_entries_ = 0, bytes_ = 0;
  bool fits_ = false;
};

/// Collective, for a problem that has a matrix. It gathers, orders and analyses, and does not
/// factor. A matrix that plainly cannot fit is not gathered, and its flops are infinite. It throws
/// `unavailable` unless `has_direct()`.
std::shared_ptr<DirectAnalysis> analyse_for_direct(const Problem& problem);

}  // namespace rondo::detail

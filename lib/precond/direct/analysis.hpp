#pragma once

// What a sparse factorisation of a matrix would cost, before any number is factored.

#include <memory>

#include "op/registry.hpp"

namespace rondo::detail {

class Factorisation;

/// False in a build without MUMPS.
bool has_direct();
/// Empty there.
std::string mumps_version();

/// Its numbers are the same on every worker, and from run to run. They are for an ordering by
/// minimum degree, which is cheap; the part then looks for a better one where that may repay.
class DirectAnalysis {
 public:
  /// Collective.
  explicit DirectAnalysis(const Problem& problem);

  /// Of the factorisation.
  [[nodiscard]] double flops() const { return figures_.flops; }
  /// A solve takes two operations for each, or four where the matrix is symmetric.
  [[nodiscard]] double factor_entries() const { return figures_.factor_entries; }
  /// Of the host's memory, on the one rank that factors.
  [[nodiscard]] double bytes() const { return figures_.bytes; }
  [[nodiscard]] bool fits() const { return figures_.bytes <= figures_.room; }

  /// And no part has taken it yet.
  [[nodiscard]] bool is_for(const Pattern& a) const;
  /// Null but on the first worker. It refuses a matrix that was too large to gather.
  std::shared_ptr<Factorisation> take();

 private:
  struct Figures {
    double flops, factor_entries, bytes, room;
  };

  std::optional<Pattern> pattern_;
  Figures figures_{};
  std::shared_ptr<Factorisation> factorisation_;
};

/// Collective, for a problem that has a matrix. It gathers, orders and analyses, and does not
/// factor. A matrix that plainly cannot fit is not gathered, and its flops are infinite. It throws
/// `unavailable` unless `has_direct()`, and where the installed module cannot be loaded.
std::shared_ptr<DirectAnalysis> analyse_for_direct(const Problem& problem);

}  // namespace rondo::detail

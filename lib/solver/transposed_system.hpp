#pragma once

#include <optional>

#include "solver/linear_system.hpp"
#include "sparse/transpose.hpp"

namespace rondo::detail {

/// A^T x = b. It holds nothing until a solve needs it, and takes new values only when one does.
///
/// Where rows have been negated, the original holds SA. The system here is then (SA)^T y = b, with
/// x = Sy, which has the residuals of A^T x = b.
class TransposedSystem {
 public:
  explicit TransposedSystem(LinearSystem& original) : original_(original) {}

  void note_new_values() { is_current_ = false; }
  [[nodiscard]] bool is_current() const { return system_ && is_current_; }
  /// Collective. Makes the system, or brings it up to date. After an error, `reset` it.
  void prepare();
  void reset();

  // The rest is for a system that has been prepared.

  [[nodiscard]] LinearSystem& system() { return system_.value(); }
  /// It changes when what was set up for this system cannot follow it.
  [[nodiscard]] int version() const { return version_; }
  /// Whether the transpose of a preconditioner for A is one for this. It is not where only one of
  /// the two has had an empty row filled.
  [[nodiscard]] bool may_share() const;

  /// The y for a guess, which may be x itself; and x from that.
  [[nodiscard]] double* unknowns_for(double* x);
  void store_unknowns(double* x);

 private:
  [[nodiscard]] Matrix transposed_values();

  LinearSystem& original_;
  std::optional<Transposition> transposition_;  ///< Nothing for a function.
  std::optional<LinearSystem> system_;
  Buffer<double> y_;
  bool is_current_ = false;
  int version_ = 0;
};

}  // namespace rondo::detail

#pragma once

#include <optional>

#include "precond/direct/mumps.hpp"
#include "precond/direct/whole_matrix.hpp"

namespace rondo::detail {

/// The factors of a whole matrix. Its calls may be long, and wait for those of other instances.
class Factorisation {
 public:
  /// It analyses.
  explicit Factorisation(WholeMatrix a);
  ~Factorisation();
  Factorisation(const Factorisation&) = delete;
  Factorisation& operator=(const Factorisation&) = delete;

  /// Its bytes include the matrix.
  [[nodiscard]] Mumps::Estimate estimate() const;

  /// What becomes of a pivot that may or may not be noise. Keeping it makes the most of an
  /// ill-conditioned matrix; dropping it is safe for right-hand sides that are not quite
  /// consistent.
  enum class InDoubt { keep, drop };

  /// For values in the pattern that it was given. False if they need an analysis of their own.
  [[nodiscard]] bool factor(WholeMatrix numbers, InDoubt in_doubt);
  /// The pivots that are within the rounding of the matrix.
  [[nodiscard]] int deficiency() const { return deficiency_; }

  /// Replaces b with the refined x, and returns its componentwise backward error.
  double solve(std::span<double> b, bool transposed = false);

 private:
  enum class Dropped { noise, perhaps_noise, pivots };

  void analyse(Mumps::Strategy strategy);
  void try_dissection();
  void factor_with(double null_pivot);
  [[nodiscard]] bool factor_accurately(InDoubt in_doubt);
  [[nodiscard]] Dropped judge_null_pivots();
  [[nodiscard]] bool is_accurate();
  [[nodiscard]] std::vector<double> random_vector(std::uint64_t seed) const;
  void substitute(double* x, bool transposed);

  WholeMatrix a_, lower_;
  std::unique_ptr<Mumps> mumps_;
  Mumps::Strategy strategy_;
  std::optional<bool> was_accurate_;  ///< For the first values.
  int deficiency_ = 0;
  double workspace_ = 0;
  double bytes_held_ = 0;
};

/// The most that a factorisation may be estimated to take on this host. It is the same in each run.
double most_bytes_to_factor();
[[noreturn]] void refuse_to_factor(const char* how_much, double bytes, double room);

}  // namespace rondo::detail

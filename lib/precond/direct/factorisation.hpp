#pragma once

#include "precond/direct/mumps.hpp"
#include "precond/direct/whole_matrix.hpp"

namespace rondo::detail {

/// The factors of a whole matrix. Its calls may be long, and wait for those of other instances.
class Factorisation {
 public:
  /// It analyses. Entries are uncertain by `rounding` times their size.
  Factorisation(WholeMatrix a, double rounding);
  ~Factorisation();
  Factorisation(const Factorisation&) = delete;
  Factorisation& operator=(const Factorisation&) = delete;

  /// Its bytes include the matrix.
  [[nodiscard]] Mumps::Estimate estimate() const;

  /// Of a pivot that may or may not be noise, the outermost part makes the most. An inner one drops
  /// it, as its right-hand sides are not quite consistent.
  enum class Role { outermost, inner };

  /// For values in the pattern that it was given.
  void factor(std::vector<double> values, Role role);
  /// The pivots that are within the rounding of the matrix.
  [[nodiscard]] int deficiency() const { return deficiency_; }

  /// Replaces b with the refined x, and returns its componentwise backward error.
  double solve(std::span<double> b, bool transposed = false);

 private:
  enum class Dropped { noise, perhaps_noise, pivots };

  void analyse(Mumps::Strategy strategy);
  void try_dissection();
  void factor_with(double null_pivot);
  [[nodiscard]] bool factor_accurately(Role role);
  [[nodiscard]] Dropped judge_null_pivots();
  [[nodiscard]] bool is_accurate();
  [[nodiscard]] std::vector<double> random_vector(std::uint64_t seed) const;
  void substitute(double* x, bool transposed);

  WholeMatrix a_, lower_;
  double rounding_;
  std::unique_ptr<Mumps> mumps_;
  Mumps::Strategy strategy_;
  bool has_factored_ = false;
  bool analysis_is_stale_ = false;  ///< Its matching and scaling are of other values.
  int deficiency_ = 0;
  double workspace_ = 0;
  double bytes_held_ = 0;
};

/// The most that a factorisation may be estimated to take on this host. It is the same in each run.
double most_bytes_to_factor();
[[noreturn]] void refuse_to_factor(const char* how_much, double bytes, double room);

}  // namespace rondo::detail

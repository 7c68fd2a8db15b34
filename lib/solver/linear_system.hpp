#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "guess/system.hpp"
#include "krylov/iteration.hpp"
#include "solver/device_hints.hpp"

namespace rondo::detail {

/// One worker's part of A, and what is known of it. All its calls are collective.
class LinearSystem {
 public:
  using Vectors = std::vector<Buffer<double>>;

  /// `a` is null if there is an `assembly`. The options must outlive it.
  LinearSystem(const SolverOptions& options, std::unique_ptr<Assembly> assembly,
               std::unique_ptr<Operator> a, Vectors null_vectors, RawHints hints);
  /// The same for the transpose of the matrix that the `original` holds, which must outlive it.
  LinearSystem(const LinearSystem& original, std::unique_ptr<Assembly> assembly,
               std::unique_ptr<Operator> a);

  /// False if what was set up for the old values cannot follow these.
  bool update_values(View<const double> values);
  /// The same before each solve, for a function: it may change, and may not be ready to run sooner.
  bool prepare_for_solve() { return assembly_ != nullptr || examine(); }
  /// The same after a change of the options, which decide whether rows are negated.
  bool follow_options();
  /// What the caller gave beside the matrix, for one that replaces this system.
  [[nodiscard]] std::shared_ptr<const DeviceHints> share_hints() const { return hints_; }
  Vectors take_null_vectors() { return declared_ ? declared_->take_vectors() : Vectors{}; }
  /// Throws the reason why a solve has found them invalid.
  [[noreturn]] void refuse(const double* b, const double* x);

  /// For a set-up, and so it calls `expand`.
  [[nodiscard]] Problem problem();
  /// For a method, which only multiplies by the matrix.
  [[nodiscard]] Problem problem_of_products();
  /// Not collective. Those of the matrix, if there is one. New values must outlive `compact`.
  void expand() {
    if (assembly_) assembly_->matrix().expand();
  }
  void compact() noexcept {
    if (assembly_) assembly_->matrix().compact();
  }
  [[nodiscard]] GuessedSystem guessed() { return {*a_, sums_, equations_}; }
  [[nodiscard]] Assembly& assembly() const { return *assembly_; }
  [[nodiscard]] Operator& a() const { return *a_; }
  [[nodiscard]] const DeviceHints& hints() const { return *hints_; }
  /// Nothing for a function.
  [[nodiscard]] const std::optional<MatrixTraits>& traits() const { return traits_; }
  [[nodiscard]] const Equations& equations() const { return equations_; }
  /// As the user gave it, before any row was negated.
  [[nodiscard]] bool is_symmetric() const { return is_symmetric_; }
  /// Of the null space that the user has declared; and of that, what b is rid of.
  [[nodiscard]] int declared_vectors() const {
    return options_.null_space.count + (options_.null_space.constant ? 1 : 0);
  }
  [[nodiscard]] int projected_vectors() const {
    return equations_.projects_b() ? declared_vectors() : 0;
  }

 private:
  [[nodiscard]] bool may_negate_rows() const;
  void start();
  bool examine();

  const SolverOptions& options_;
  std::unique_ptr<Assembly> assembly_;
  std::unique_ptr<Operator> a_;
  SumWorkspace sums_;
  std::optional<MatrixTraits> traits_;
  Buffer<double> row_weights_, row_signs_;
  Buffer<double> probe_;  ///< For the row weights of a function.
  std::shared_ptr<const DeviceHints> hints_;
  std::optional<NullBasis> declared_, constants_;
  Equations equations_;
  bool is_symmetric_ = false;
  const LinearSystem* original_ = nullptr;  ///< Of a transpose.
  Function transposed_preconditioner_;
};

}  // namespace rondo::detail

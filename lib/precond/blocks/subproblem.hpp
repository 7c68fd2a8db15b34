#pragma once

// What the block preconditioners share: the problems that they hand to their parts.

#include <sstream>

#include "op/row_fields.hpp"
#include "rondo/runtime/error.hpp"
#include "sparse/submatrix.hpp"

namespace rondo::detail {

/// As `reject`, whose formats nvcc cannot compile.
template <class... Words>
[[noreturn]] void refuse_blocks(const Words&... words) {
  std::ostringstream message;
  (message << ... << words);
  throw Error(ErrorKind::invalid_input, message.str());
}

/// Collective.
Selection rows_of_field(const Problem& problem, int field);

/// A square matrix that a block preconditioner has made, with all that a part needs beside it.
class Subproblem {
 public:
  /// With `inherited`, the matrix counts as symmetric if the whole one does, whatever rounding has
  /// done to it.
  enum class Symmetry { inherited, its_own };

  /// Collective. It slices `a`, which must stay where it is.
  Subproblem(const Problem& whole, Matrix& a, Symmetry symmetry = Symmetry::inherited);
  Subproblem(const Subproblem&) = delete;
  Subproblem& operator=(const Subproblem&) = delete;

  /// Passes on what `whole` knows of those of its unknowns that these are. The modes go only with
  /// more than one unknown a node, or with `several_fields`, which keep their numbers.
  void inherit_unknowns(const Problem& whole, const Selection& rows, bool several_fields);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const MatrixTraits& traits() const { return traits_; }
  /// 0 for a row of zeros. If there are such rows, the part gets them as rows of the identity.
  [[nodiscard]] const double* row_weights() const { return row_weights_.data(); }

  /// Collective. Call it before the part's `update`.
  void values_changed();

 private:
  Matrix& matrix_;
  const MatrixTraits* whole_;  ///< Null unless the symmetry is inherited.
  std::unique_ptr<Operator> a_;
  MatrixTraits traits_;
  Buffer<double> row_weights_, modes_, coordinates_;
  Buffer<std::int32_t> fields_;
  Problem problem_;
};

/// The step z += M^-1 (r - Az), and its vectors.
class Refinement {
 public:
  explicit Refinement(const Matrix& a)
      : a_(a), residual_(a.queue(), a.rows()), correction_(a.queue(), a.rows()) {}

  /// `solve` applies M^-1.
  void step(const double* r, double* z, const std::function<void(const double*, double*)>& solve);

 private:
  const Matrix& a_;
  Buffer<double> residual_, correction_;
};

/// An operator whose parts work on subproblems.
class Composite : public Operator {
 public:
  explicit Composite(const Problem& problem)
      : Operator(problem.a.worker(), problem.a.partition()),
        traits_(*problem.traits),
        at_set_up_(traits_) {}

  /// The parts have yet to see the new values, so those must be much like the first.
  [[nodiscard]] bool can_update() const override;

 protected:
  [[nodiscard]] Buffer<double> vector_of(std::size_t size) const { return {queue(), size}; }

 private:
  const MatrixTraits& traits_;
  MatrixTraits at_set_up_;
};

}  // namespace rondo::detail

#include "solver/linear_system.hpp"

#include "runtime/fail.hpp"
#include "sparse/row_signs.hpp"
#include "sparse/transpose.hpp"

namespace rondo::detail {

LinearSystem::LinearSystem(const SolverOptions& options, std::unique_ptr<Assembly> assembly,
                           std::unique_ptr<Operator> a, Vectors null_vectors, RawHints hints)
    : options_(options),
      assembly_(std::move(assembly)),
      a_(assembly_ ? as_operator(assembly_->matrix()) : std::move(a)),
      sums_(a_->worker(), options.reproducible),
      row_weights_(a_->queue(), a_->rows()) {
  const GlobalIndex rows = a_->partition().rows();
  if (rows == 0) reject("the matrix has no rows");
  if (rows % options.block_size != 0)
    reject("block-size {} does not divide the matrix's {} rows", options.block_size, rows);
  hints_ = hints.checked;
  if (!hints_) {
    hints_ = std::make_shared<DeviceHints>(
        assembly_ ? checked_hints(assembly_->matrix(), options, std::move(hints))
                  : DeviceHints{.unknowns = {options.block_size}});
  }
  if (options.null_space.constant || !null_vectors.empty())
    declared_.emplace(sums_, a_->rows(), options.null_space.constant, std::move(null_vectors));
  NullBasis* const declared = declared_ ? &*declared_ : nullptr;
  equations_ = {declared, declared, row_weights_.data()};
  equations_.left_is_declared = declared != nullptr;
  start();
}

LinearSystem::LinearSystem(const LinearSystem& original, std::unique_ptr<Assembly> assembly,
                           std::unique_ptr<Operator> a)
    : options_(original.options_),
      assembly_(std::move(assembly)),
      a_(assembly_ ? as_operator(assembly_->matrix()) : std::move(a)),
      sums_(a_->worker(), options_.reproducible),
      row_weights_(a_->queue(), a_->rows()),
      original_(&original),
      transposed_preconditioner_(transpose_of(options_.preconditioner, "preconditioner")) {
  DeviceHints hints{.unknowns = original.hints_->unknowns};
  if (const Matrix* const schur = hints.unknowns.schur) {
    hints.schur = std::make_unique<Matrix>(TransposedMatrix(*schur).matrix().sliced_copy());
    hints.unknowns.schur = hints.schur.get();
  }
  hints_ = std::make_shared<DeviceHints>(std::move(hints));
  start();
}

void LinearSystem::start() {
  if (assembly_) {
    examine();
  } else {
    a_->reserve_result();
    probe_ = Buffer<double>(a_->queue(), a_->rows());
  }
}

bool LinearSystem::update_values(View<const double> values) {
  assembly_->update_values(values);
  return examine();
}

bool LinearSystem::follow_options() {
  if (!traits_) return true;
  const bool may_differ = equations_.has_negated_rows
                              ? !may_negate_rows()
                              : may_negate_rows() && !traits_->diagonal_has_one_sign();
  if (!may_differ) return true;
  expand();
  restore_rows(assembly_->matrix(), equations_.row_signs, row_weights_.data());
  a_->worker().barrier();
  return examine();
}

// Multigrid adds rows up, and CG needs one sign. A block's sign is part of its problem's structure.
bool LinearSystem::may_negate_rows() const {
  const Unknowns& unknowns = hints_->unknowns;
  if (original_ != nullptr) return false;
  return options_.precond.value_or(Precond::amg) == Precond::amg && !unknowns.pressure_field &&
         unknowns.schur == nullptr && unknowns.gradient == nullptr;
}

bool LinearSystem::examine() {
  Equations now{.row_weights = row_weights_.data()};
  bool is_alike = true;
  if (assembly_) {
    const bool was_definite = traits_ && traits_->may_be_definite();
    Matrix& a = assembly_->matrix();
    const MatrixTraits found = traits_of(a, sums_, row_weights_);
    if (found.has_overflow) {
      assembly_->check_values();
      a_->worker().barrier();
    }
    const MatrixTraits& traits = traits_.emplace(found);
    is_symmetric_ = traits.symmetric;
    now.has_negated_rows = may_negate_rows() && align_row_signs(a, traits, row_signs_);
    if (now.has_negated_rows) {
      now.row_signs = row_signs_.data();
      traits_ = traits_of(a, sums_, row_weights_);
    }
    traits_->nonzeros -= assembly_->added_entries();
    now.has_inactive_rows = traits.inactive_rows > 0;
    const bool is_new =
        now.has_inactive_rows &&
        assembly_->fill_inactive_rows(row_weights_.data(), traits.inactive_diagonal());
    is_alike = !is_new && was_definite == traits.may_be_definite();
  } else {
    a_->worker().barrier();
    estimate_row_weights(*a_, row_weights_, probe_.data());
  }

  // What a residual cannot lose is the left null space.
  const bool symmetric = traits_ && traits_->symmetric;
  const auto active = now.has_inactive_rows ? std::optional(now.row_weights) : std::nullopt;
  if (declared_) {
    declared_->restrict_to(active);
    declared_->check(*a_, row_weights_.data(), options_.tolerances.rtol);
    now.declared = &*declared_;
    if (symmetric || declared_->is_left_too(*a_)) now.left = &*declared_;
    now.left_is_declared = now.left != nullptr;
  } else if (original_ != nullptr && original_->declared_) {
    now.left = original_->equations_.declared;
    now.declared = original_->equations_.left;
    now.left_is_declared = true;
  } else if (traits_ && symmetric && traits_->rows_sum_to_zero) {
    if (!constants_) constants_.emplace(sums_, a_->rows(), true, Vectors{});
    constants_->restrict_to(active);
    now.left = &*constants_;
  }
  return std::exchange(equations_, now) == now && is_alike;
}

Problem LinearSystem::problem() {
  expand();
  return problem_of_products();
}

Problem LinearSystem::problem_of_products() {
  return {*a_, sums_, traits_ ? &*traits_ : nullptr, hints_->unknowns,
          original_ != nullptr ? &transposed_preconditioner_ : &options_.preconditioner};
}

void LinearSystem::refuse(const double* b, const double* x) {
  for (const auto& [name, vector] :
       {std::pair("the right-hand side", b), {"the initial guess", x}}) {
    refuse_non_finite(a_->queue(), View(vector, a_->rows()), a_->first_row(), name);
    a_->worker().barrier();
  }
  if (equations_.has_inactive_rows) {
    refuse_inactive_load(a_->queue(), View(b, a_->rows()), row_weights_.data(), a_->first_row(),
                         original_ != nullptr ? "the transpose" : "");
    a_->worker().barrier();
  }
  reject("the norm of the right-hand side overflows a double; scale the system");
}

}  // namespace rondo::detail

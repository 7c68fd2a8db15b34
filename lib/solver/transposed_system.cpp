#include "solver/transposed_system.hpp"

#include "sparse/row_signs.hpp"

namespace rondo::detail {

void TransposedSystem::reset() {
  system_.reset();
  transposition_.reset();
  y_ = {};
  ++version_;
}

// A function is never current, as it may change between solves.
void TransposedSystem::prepare() {
  if (is_current()) return;
  Operator& a = original_.a();
  if (a.matrix() == nullptr) {
    if (!system_) system_.emplace(original_, nullptr, transpose_of_function(a));
    if (!system_->prepare_for_solve()) ++version_;
    return;
  }
  original_.expand();
  // Rows that have become empty may have added to the pattern.
  if (system_ &&
      transposition_.value().pattern().global_nonzeros() != a.matrix()->global_nonzeros())
    reset();
  y_ = Buffer<double>(a.queue(), original_.equations().has_negated_rows ? a.rows() : 0);
  if (system_) {
    if (!system_->update_values(transposed_values().values())) ++version_;
  } else {
    transposition_.emplace(*a.matrix());
    auto assembly = std::make_unique<Assembly>(transposed_values().sliced_copy());
    system_.emplace(original_, std::move(assembly), nullptr);
  }
  is_current_ = true;
}

Matrix TransposedSystem::transposed_values() {
  Matrix transposed(transposition_.value().pattern());
  transposition_->copy_values(*original_.a().matrix(), transposed);
  if (const Equations& equations = original_.equations(); equations.has_inactive_rows)
    clear_inactive_diagonals(transposed, equations.row_weights);
  return transposed;
}

bool TransposedSystem::may_share() const {
  const std::optional<MatrixTraits>& traits = system_.value().traits();
  return !traits || traits->inactive_rows == original_.traits().value().inactive_rows;
}

double* TransposedSystem::unknowns_for(double* x) {
  if (y_.empty()) return x;
  multiply_each(original_.a().queue(), original_.equations().row_signs, x, y_);
  return y_.data();
}

void TransposedSystem::store_unknowns(double* x) {
  if (y_.empty()) return;
  multiply_each(original_.a().queue(), original_.equations().row_signs, y_.data(),
                View(x, y_.size()));
}

}  // namespace rondo::detail

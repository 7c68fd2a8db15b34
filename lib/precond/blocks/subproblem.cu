#include "precond/blocks/subproblem.hpp"

#include "amg/transfers.hpp"
#include "sparse/build.hpp"

namespace rondo::detail {
namespace {

Buffer<double> gather_vectors(const Operator& a, const Selection& rows, const double* vectors,
                              int count) {
  Buffer<double> parts(a.queue(), std::size_t{1} * count * rows.count());
  for (Offset k = 0; k < count; ++k)
    rows.gather(a.queue(), vectors + k * a.rows(), parts.data() + k * rows.count());
  return parts;
}

void fill_empty_rows(Matrix& matrix, const double* weights, double diagonal) {
  const CsrView a = matrix.csr();
  double* const values = matrix.values().data();
  for_each(matrix.queue(), a.rows, [=] RONDO_HD(Index i) {
    if (const Offset k = weights[i] == 0 ? a.find_diagonal(i) : -1; k >= 0) values[k] = diagonal;
  });
}

}  // namespace

Selection rows_of_field(const Problem& problem, int field) {
  const RowFields field_of(problem);
  return select_if(problem.a.worker(), problem.a.rows(),
                   [=] RONDO_HD(Index i) { return field_of(i) == field; });
}

Subproblem::Subproblem(const Problem& whole, Matrix& a, Symmetry symmetry)
    : matrix_(a),
      whole_(symmetry == Symmetry::inherited ? whole.traits : nullptr),
      a_(as_operator(a)),
      row_weights_(a.queue(), a.rows()),
      problem_{
          *a_, whole.sums, &traits_, {}, nullptr, whole.needs_symmetric, whole.needs_definite} {
  values_changed();
  a = a.sliced_copy();
}

void Subproblem::inherit_unknowns(const Problem& whole, const Selection& rows,
                                  bool several_fields) {
  const Unknowns& from = whole.unknowns;
  Unknowns& to = problem_.unknowns;
  const GlobalIndex nodes = whole.a.partition().rows() / from.block_size;
  if (rows.global_count() % nodes == 0)
    to.block_size = static_cast<int>(rows.global_count() / nodes);
  if (several_fields || to.block_size > 1) {
    modes_ = gather_vectors(whole.a, rows, from.modes, from.mode_count);
    to.mode_count = from.mode_count;
    to.modes = modes_.data();
  }
  if (from.gradient == nullptr) {
    coordinates_ = gather_vectors(whole.a, rows, from.coordinates, from.dimensions);
    to.dimensions = from.dimensions;
    to.coordinates = coordinates_.data();
  }
  if (!several_fields) return;
  const RowFields field_of(whole);
  const Index* const members = rows.members.data();
  fields_ = Buffer<std::int32_t>(a_->queue(), rows.count());
  std::int32_t* const fields = fields_.data();
  for_each(a_->queue(), rows.count(), [=] RONDO_HD(Index i) { fields[i] = field_of(members[i]); });
  to.field_count = field_of.count;
  to.fields = fields;
}

void Subproblem::values_changed() {
  matrix_.values_changed();
  traits_ = traits_of(matrix_, problem_.sums, row_weights_);
  traits_.symmetric |= whole_ != nullptr && whole_->symmetric;
  traits_.nearly_symmetric |= traits_.symmetric;
  if (traits_.inactive_rows == 0) return;
  fill_empty_rows(matrix_, row_weights_.data(), traits_.inactive_diagonal());
  matrix_.values_changed();
}

void Refinement::step(const double* r, double* z,
                      const std::function<void(const double*, double*)>& solve) {
  product(a_, z, Residual<double>{r, residual_.data()});
  solve(residual_.data(), correction_.data());
  for_each(a_.queue(), a_.rows(), UseEach<double, AddTo<double>>{correction_.data(), {z}});
}

bool Composite::can_update() const {
  const auto is_near = [](double now, double first) {
    constexpr double kMostDrift = 1e4;
    return now <= kMostDrift * first && first <= kMostDrift * now;
  };
  return (traits_.symmetric || !at_set_up_.symmetric) &&
         traits_.tiny_diagonals == at_set_up_.tiny_diagonals &&
         is_near(traits_.least_row, at_set_up_.least_row) &&
         is_near(traits_.greatest_row, at_set_up_.greatest_row) && Operator::can_update();
}

}  // namespace rondo::detail

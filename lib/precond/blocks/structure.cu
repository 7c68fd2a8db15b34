#include "precond/blocks/structure.hpp"

#include <cmath>

#include "comm/host_comm.hpp"
#include "precond/blocks/subproblem.hpp"
#include "sparse/build.hpp"
#include "sparse/find.hpp"

namespace rondo::detail {
namespace {

/// As in `MatrixTraits::tiny_diagonals`.
RONDO_HD bool has_tiny_diagonal(const CsrView& a, Index row) {
  double largest = 0;
  for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k)
    largest = std::fmax(largest, std::fabs(a.values[k]));
  return std::fabs(diagonal_of(a, row)) < 1e-8 * largest;
}

template <class Predicate>
GlobalIndex count_on_team(const Operator& a, Index count, Predicate predicate) {
  return host_comm(a.worker()).all_reduce(count_if(a.queue(), count, predicate), Operation::plus);
}

/// The rows without a diagonal are constraints if they have nothing in the pressure's columns.
bool has_zero_block(const Problem& problem, const Selection& pressure) {
  const CsrView a = problem.a.matrix()->csr();
  const Ghosted<GlobalIndex> fetched = problem.a.matrix()->halo().fetch(pressure.numbers.data());
  const GhostedView<GlobalIndex> number = fetched.view();
  const Index* const members = pressure.members.data();
  return 0 == count_on_team(problem.a, pressure.count(), [=] RONDO_HD(Index i) {
           const Index row = members[i];
           double within = 0;
           double without = 0;
           for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k)
             (number[a.columns[k]] >= 0 ? within : without) += std::fabs(a.values[k]);
           return has_tiny_diagonal(a, row) && within > 1e-6 * without;
         });
}

/// The pressure drives a reservoir's other equations as a Laplacian does, where the own cell's
/// entry exceeds every other. It drives a flow's momentum as a gradient does, where it does not.
bool pressure_diffuses(const Problem& problem, const Selection& pressure, int size) {
  const CsrView a = problem.a.matrix()->csr();
  const Ghosted<GlobalIndex> fetched = problem.a.matrix()->halo().fetch(pressure.numbers.data());
  const GhostedView<GlobalIndex> cell_of = fetched.view();
  const GlobalIndex gradients = count_on_team(problem.a, a.rows, [=] RONDO_HD(Index row) {
    double own = 0;
    double largest = 0;
    for (Offset k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      const GlobalIndex cell = cell_of[a.columns[k]];
      double& entry = cell == a.global(row) / size ? own : largest;
      if (cell >= 0) entry = std::fmax(entry, std::fabs(a.values[k]));
    }
    return cell_of[row] < 0 && own < (1 + 1e-9) * largest;
  });
  return 4 * gradients < problem.traits->rows - pressure.global_count();
}

}  // namespace

Selection pressure_rows(const Problem& problem) {
  if (const auto field = problem.unknowns.pressure_field) return rows_of_field(problem, *field);
  const CsrView a = problem.a.matrix()->csr();
  const double sign = std::copysign(1.0, problem.traits->inactive_diagonal());
  return select_if(problem.a.worker(), a.rows, [=] RONDO_HD(Index i) {
    return sign * diagonal_of(a, i) < 0 || has_tiny_diagonal(a, i);
  });
}

int unknowns_a_cell(const Unknowns& unknowns) {
  return unknowns.block_size > 1 ? unknowns.block_size : std::max(unknowns.field_count, 1);
}

bool has_one_a_cell(const Operator& a, const Selection& chosen, int size) {
  if (chosen.global_count() * size != a.partition().rows()) return false;
  const GlobalIndex* const number = chosen.numbers.data();
  const GlobalIndex first = a.first_row();
  return 0 == count_on_team(a, a.rows(), [=] RONDO_HD(Index i) {
           return number[i] >= 0 && number[i] != (first + i) / size;
         });
}

BlockStructure block_structure(const Problem& problem) {
  const MatrixTraits& traits = *problem.traits;
  const bool is_named = problem.unknowns.pressure_field.has_value();
  const bool has_zeros = traits.has_weak_diagonal();
  if (!is_named && (traits.diagonal_has_one_sign() || !(has_zeros || traits.symmetric)))
    return BlockStructure::none;
  const Selection pressure = pressure_rows(problem);
  const GlobalIndex count = pressure.global_count();
  if (count == 0 || 2 * count > traits.rows) return BlockStructure::none;
  if (!is_named)
    return has_zero_block(problem, pressure) ? BlockStructure::saddle_point : BlockStructure::none;
  const int size = unknowns_a_cell(problem.unknowns);
  const bool is_reservoir =
      has_one_a_cell(problem.a, pressure, size) && pressure_diffuses(problem, pressure, size);
  return is_reservoir ? BlockStructure::reservoir : BlockStructure::saddle_point;
}

}  // namespace rondo::detail

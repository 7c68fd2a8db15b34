#pragma once

// Where a coupled system has its pressure, and which block preconditioner suits it. All of these
// are collective, and need a matrix.

#include "op/registry.hpp"
#include "sparse/submatrix.hpp"

namespace rondo::detail {

/// The rows of the pressure field. If none is named: those whose diagonal entry is about zero, or
/// has the sign that fewer have.
Selection pressure_rows(const Problem& problem);

/// A node's unknowns: the block size, or else the number of fields, as they may take turns.
int unknowns_a_cell(const Unknowns& unknowns);
/// Whether each run of `size` rows has just one of those that are chosen.
bool has_one_a_cell(const Operator& a, const Selection& chosen, int size);

enum class BlockStructure {
  none,
  saddle_point,  ///< For `schur`.
  reservoir,     ///< For `cpr`.
};

/// It takes no pass over the matrix if that has a diagonal of one sign, and no pressure field.
BlockStructure block_structure(const Problem& problem);

}  // namespace rondo::detail

#pragma once

#include "sparse/traits.hpp"

namespace rondo::detail {

/// Collective. Negates the rows whose diagonal has the rarer sign, as where a negative Laplacian is
/// pinned by a +1, and puts each row's factor into `signs`. False if it has left the matrix alone:
/// because all are alike, some have no sign to speak of, or that would spoil its symmetry.
bool align_row_signs(Matrix& a, const MatrixTraits& traits, Buffer<double>& signs);

/// Multiplies each row of a vector by its factor, such as those signs.
void multiply_each(Queue& queue, const double* factors, const double* from, View<double> to);

/// Gives the matrix the user's values again: without the `signs`, which may be null, and with zeros
/// in the rows whose weight is 0.
void restore_rows(Matrix& a, const double* signs, const double* row_weights);

}  // namespace rondo::detail

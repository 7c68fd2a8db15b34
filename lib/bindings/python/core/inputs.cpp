#include "inputs.hpp"

namespace rondo::python {
namespace {

template <class Visitor>
auto visit_indices(const Array& array, Visitor visitor) {
  return array.itemsize() == 8 ? visitor(static_cast<const std::int64_t*>(array.data()))
                               : visitor(static_cast<const std::int32_t*>(array.data()));
}

const double* numbers_of(const Array& array) { return static_cast<const double*>(array.data()); }

}  // namespace

Rows rows_of(const Arrays& matrix) {
  const auto count = static_cast<std::int64_t>(matrix.at(0).size()) - 1;
  return visit_indices(matrix.at(0), [&](const auto* offsets) {
    return visit_indices(matrix.at(1), [&](const auto* columns) {
      return Rows(count, offsets, columns, numbers_of(matrix.at(2)));
    });
  });
}

void set_keys(SolverOptions& options, const Keys& keys) {
  for (const auto& [key, value] : keys) {
    if (key == "history") {
      options.history = value == "true";
    } else if (key == "only-preconditions") {
      options.only_preconditions = value == "true";
    } else if (key == "nullspace") {
      options.null_space.constant = value == "constant";
    } else {
      options.set(key, value);
    }
  }
}

void set_hints(SolverOptions& options, const NamedArrays& hints) {
  for (const auto& [name, arrays] : hints) {
    const Array& array = arrays.at(0);
    if (name == "nullspace") {
      options.null_space.count = static_cast<int>(array.shape(0));
      options.null_space.vectors = {numbers_of(array)};
    } else if (name == "near_nullspace") {
      options.near_null_space = {static_cast<int>(array.shape(0)), {numbers_of(array)}};
    } else if (name == "fields") {
      options.hints.fields = {visit_indices(array, [](const auto* all) { return Fields(all); })};
    } else if (name == "coordinates") {
      options.hints.dimensions = static_cast<int>(array.shape(1));
      options.hints.points = {{static_cast<std::int64_t>(array.shape(0)), numbers_of(array)}};
    } else if (name == "gradient") {
      options.hints.gradient = {rows_of(arrays)};
    } else if (arrays.size() > 1) {
      options.hints.schur = {rows_of(arrays)};
    } else {
      options.hints.schur_diagonal = {numbers_of(array)};
    }
  }
}

}  // namespace rondo::python

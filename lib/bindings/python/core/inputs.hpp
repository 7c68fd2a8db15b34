#pragma once

// Python's arrays and keywords as the library's types. The package has checked their sizes, and
// made the arrays contiguous: doubles, or indices of 32 or 64 bits.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "rondo/solver/options.hpp"

namespace rondo::python {

namespace nb = nanobind;

/// On the host or on a GPU. Several vectors are the rows of an array.
using Array = nb::ndarray<nb::ro, nb::c_contig>;
using Numbers = nb::ndarray<const double, nb::c_contig>;
using Results = nb::ndarray<double, nb::c_contig>;

/// A matrix is its offsets, columns and values. Any other hint is one array.
using Arrays = std::vector<Array>;
using NamedArrays = std::map<std::string, Arrays>;
using Keys = std::vector<std::pair<std::string, std::string>>;

Rows rows_of(const Arrays& matrix);
void set_keys(SolverOptions& options, const Keys& keys);
/// The options then point into the arrays.
void set_hints(SolverOptions& options, const NamedArrays& hints);

}  // namespace rondo::python

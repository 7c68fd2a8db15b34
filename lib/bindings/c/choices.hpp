#pragma once

#include <string>

#include "rondo/solver/options.hpp"

namespace rondo::detail {

/// What `rondo_set_option` has been told.
struct Choices {
  SolverOptions solver;
  Tolerances tolerances;
  TeamOptions team;

  /// Once there is a matrix, only the tolerances may change.
  void set(const std::string& key, const std::string& value, bool has_matrix);
};

}  // namespace rondo::detail

#pragma once

// Which options a solver can take once it has a matrix.

#include <optional>
#include <string>

#include "rondo/solver/options.hpp"

namespace rondo::detail {

/// Whether they name null spaces or hints that belong to certain rows.
bool has_arrays(const SolverOptions& options);

/// The first key in which they differ, of those that only a new solver can take.
std::optional<std::string> changed_fixed_key(const SolverOptions& one, const SolverOptions& other);
[[noreturn]] void refuse_change(const std::string& name);

/// Throws if `after` changes what is fixed, or has a value that no other key could make good. Both
/// have short paths.
void check_change(const SolverOptions& before, const SolverOptions& after);

/// `keys`, but with all that is fixed as in `held`.
SolverOptions with_keys_of(SolverOptions keys, const SolverOptions& held);

}  // namespace rondo::detail

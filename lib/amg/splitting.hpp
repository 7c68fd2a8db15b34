#pragma once

#include "amg/numbering.hpp"
#include "amg/strength.hpp"

namespace rondo::detail {

/// Collective. Chooses the rows that stay on the next level, and numbers them.
Numbering split(const Pattern& a, const Strength& strength);

}  // namespace rondo::detail

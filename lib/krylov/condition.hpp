#pragma once

#include <span>

#include "krylov/request.hpp"

namespace rondo::detail {

/// The greatest eigenvalue of M^-1 A over the least, as far as these steps of CG have seen them.
/// Both estimates lie within the spectrum.
double condition_seen_by(std::span<const CgStep> steps);

}  // namespace rondo::detail

#pragma once

namespace rondo::detail {

/// Thrown through MUMPS's frames where it would have ended the process.
struct MumpsGaveUp {};

/// Restarts the numbers that the module's `rand` gives.
void restart_random_numbers();

}  // namespace rondo::detail

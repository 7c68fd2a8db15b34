#pragma once

#include <string>

#include "rondo/comm/team.hpp"

namespace rondo::app {

/// Those that the calling thread may run on, as in "0-15,32-47".
std::string allowed_cpus();

/// Collective. Confines the worker's thread to cores of its own, near its GPU. `node` is the same
/// for the workers of one node, and for no others.
void pin(Worker& worker, int node);

}  // namespace rondo::app

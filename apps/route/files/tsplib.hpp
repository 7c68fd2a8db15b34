#pragma once

#include <string>

#include "instance.hpp"

namespace rondo::route {

/// Reads a TSP or a CVRP in TSPLIB's format, which is also CVRPLIB's. Distances are multiplied by
/// `scale` before they are rounded.
Instance read_instance(const std::string& path, double scale);

}  // namespace rondo::route

#pragma once

// TSPLIB's distances between coordinates, each with its own rounding.

#include <string_view>

#include "instance.hpp"

namespace rondo::route {

struct Metric {
  std::string_view name;
  double (*length)(Point, Point);
  double (*round)(double);
};

/// Null for any other EDGE_WEIGHT_TYPE.
const Metric* metric_named(std::string_view type);

/// The table of `Instance::distances`: each length times `scale`, rounded. Throws, in the name of
/// `file`, if they are too long, or so short that the rounding would erase them.
std::vector<int> measure(const std::vector<Point>& points, const Metric& metric, double scale,
                         std::string_view file);

}  // namespace rondo::route

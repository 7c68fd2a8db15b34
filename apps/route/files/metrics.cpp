#include "files/metrics.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/fail.hpp"

namespace rondo::route {
namespace {

double squared_distance(Point a, Point b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

/// From DDD.MM, degrees and minutes. The published optima need this value of pi.
double radians(double angle) {
  const double degrees = std::trunc(angle);
  return 3.141592 * (degrees + 5 * (angle - degrees) / 3) / 180;
}

/// x is the latitude, and y the longitude.
double geographical(Point a, Point b) {
  constexpr double kEarthRadius = 6378.388;
  const double q1 = std::cos(radians(a.y) - radians(b.y));
  const double q2 = std::cos(radians(a.x) - radians(b.x));
  const double q3 = std::cos(radians(a.x) + radians(b.x));
  const double cosine = std::clamp(0.5 * ((1 + q1) * q2 - (1 - q1) * q3), -1.0, 1.0);
  return kEarthRadius * std::acos(cosine);
}

double euclidean(Point a, Point b) { return std::sqrt(squared_distance(a, b)); }
double pseudo_euclidean(Point a, Point b) { return std::sqrt(squared_distance(a, b) / 10); }
double round_up(double length) { return std::ceil(length); }

constexpr std::array<Metric, 4> kMetrics{
    {{"EUC_2D", euclidean, [](double length) { return std::floor(length + 0.5); }},
     {"CEIL_2D", euclidean, round_up},
     {"ATT", pseudo_euclidean, round_up},
     {"GEO", geographical, [](double length) { return std::floor(length + 1); }}}};

/// The mean edge of the shortest tree through all distinct points (Prim, 1957), which is about that
/// of a good tour. It stops at `enough`.
double mean_edge(std::vector<Point> outside, const Metric& metric, double enough) {
  const double enough_in_all = enough * static_cast<double>(outside.size() - 1);
  std::vector<double> to_tree(outside.size(), INFINITY);
  double total = 0;
  int edges = 0;
  for (std::ptrdiff_t next = 0; total < enough_in_all;) {
    const Point joined = outside[next];
    outside.erase(outside.begin() + next);
    to_tree.erase(to_tree.begin() + next);
    if (outside.empty()) return edges > 0 ? total / edges : enough;
    for (std::size_t k = 0; k < outside.size(); ++k) {
      to_tree[k] = std::min(to_tree[k], metric.length(joined, outside[k]));
    }
    next = std::ranges::min_element(to_tree) - to_tree.begin();
    total += to_tree[next];
    edges += to_tree[next] > 0 ? 1 : 0;
  }
  return enough;
}

}  // namespace

const Metric* metric_named(std::string_view type) {
  const auto* const found = std::ranges::find(kMetrics, type, &Metric::name);
  return found != kMetrics.end() ? found : nullptr;
}

std::vector<int> measure(const std::vector<Point>& points, const Metric& metric, double scale,
                         std::string_view file) {
  if (const double edge = mean_edge(points, metric, 1 / scale); edge < 1 / scale) {
    reject(
        "{}: neighbouring nodes are {:.2g} apart on average, so rounding to whole numbers would "
        "erase the distances; multiply them with --scale {:.0f}",
        file, edge * scale, std::pow(10, std::ceil(std::log10(1000 / edge))));
  }
  const std::size_t n = points.size();
  std::vector<int> distances;
  distances.reserve(n * n);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < n; ++j) {
      const double length =
          i == j
              ? 0
              : metric.round(scale * metric.length(points[std::min(i, j)], points[std::max(i, j)]));
      if (!(length <= kLongestEdge)) {
        reject("{}: nodes {} and {} are more than {} apart: scale them down with --scale", file,
               i + 1, j + 1, kLongestEdge);
      }
      distances.push_back(static_cast<int>(length));
    }
  }
  return distances;
}

}  // namespace rondo::route

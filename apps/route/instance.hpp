#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace rondo::route {

/// Distances are tabulated, and the search numbers nodes and routes together in 16 bits.
inline constexpr int kMostNodes = 20'000;
/// So that a move's change of cost fits in 32 bits.
inline constexpr int kLongestEdge = 250'000'000;
/// So that the sum of two loads does.
inline constexpr int kLargestCapacity = 1'000'000'000;

struct Point {
  double x = 0;
  double y = 0;
};

/// The customers of each route, in order.
using Routes = std::vector<std::vector<int>>;

/// Node 0 is the depot. A TSP has one route, and no demands.
struct Instance {
  std::string name;
  bool is_tsp = false;
  int nodes = 0;
  int capacity = 0;
  double scale = 1;  ///< By which the distances were multiplied.
  std::vector<int> demands;
  std::vector<int> distances;  ///< Symmetric, with a zero diagonal.
  std::vector<Point> points;   ///< For drawing; there may be none.

  [[nodiscard]] int distance(int a, int b) const {
    return distances[static_cast<std::size_t>(a) * nodes + b];
  }

  [[nodiscard]] std::int64_t cost(const Routes& routes) const {
    std::int64_t total = 0;
    for (const auto& route : routes) {
      int last = 0;
      for (const int customer : route) {
        total += distance(last, customer);
        last = customer;
      }
      total += distance(last, 0);
    }
    return total;
  }

  [[nodiscard]] bool is_feasible(const Routes& routes) const {
    std::vector<bool> seen(nodes);
    int visits = 0;
    for (const auto& route : routes) {
      std::int64_t load = 0;
      for (const int customer : route) {
        if (customer < 1 || customer >= nodes || seen[customer]) return false;
        seen[customer] = true;
        load += demands[customer];
        ++visits;
      }
      if (load > capacity) return false;
    }
    return visits == nodes - 1 && (!is_tsp || routes.size() == 1);
  }
};

}  // namespace rondo::route

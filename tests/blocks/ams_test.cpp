#include <array>

#include "coupled.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

struct Conductor {
  int dimensions = 3;
  int side = 7;
  double within = 1,
         around = 1e-4;  ///< The conductivities of a box in the middle, and of the rest.
  bool has_walls = true;
};

/// curl curl + sigma, with lumped masses, on a lattice that is turned against the axes. The last
/// node has no edges.
Coupled eddy_currents(const Conductor& box) {
  const int n = box.side + 1;
  const int d = box.dimensions;
  const std::array stride{1, n, n * n};
  const int nodes = stride[d - 1] * n;
  const auto at = [&](int node, int axis) { return node / stride[axis] % n; };
  Coupled system{.dimensions = d};
  std::map<std::pair<int, int>, int> edge_from;
  std::vector<bool> in_wall;
  for (int node = 0; node < nodes; ++node) {
    system.points.push_back(0.8 * at(node, 0) - 0.6 * at(node, 1));
    system.points.push_back(0.6 * at(node, 0) + 0.8 * at(node, 1));
    if (d == 3) system.points.push_back(at(node, 2));
    for (int axis = 0; axis < d; ++axis) {
      if (at(node, axis) == box.side) continue;
      bool is_outer = false;
      bool conducts = true;
      for (int k = 0; k < d; ++k) {
        is_outer |= k != axis && at(node, k) % box.side == 0;
        conducts &= at(node, k) >= 2 && at(node, k) + (k == axis) <= box.side - 2;
      }
      const int edge = edge_from[{node, axis}] = static_cast<int>(in_wall.size());
      in_wall.push_back(is_outer && box.has_walls);
      system.gradient.push_back({{node, -1}, {node + stride[axis], 1}});
      system.a.push_back({{edge, in_wall.back() ? 1 : conducts ? box.within : box.around}});
    }
  }
  system.points.resize(system.points.size() + d);

  for (const auto& [start, first] : edge_from) {
    const auto [node, axis] = start;
    for (int other = axis + 1; other < d; ++other) {
      if (at(node, other) == box.side) continue;
      const std::map<int, double> face{{first, 1},
                                       {edge_from.at({node + stride[axis], other}), 1},
                                       {edge_from.at({node + stride[other], axis}), -1},
                                       {edge_from.at({node, other}), -1}};
      const double reluctivity = 1 + 0.3 * std::sin(first);  // So that G^T A G is not exact.
      for (const auto& [i, of_i] : face) {
        for (const auto& [j, of_j] : face)
          system.a[i][j] += in_wall[i] || in_wall[j] ? 0 : reluctivity * of_i * of_j;
      }
    }
  }
  return system;
}

const Settings kAms{{"precond", "ams"}, {"method", "cg"}};

}  // namespace

TEST_CASE("ams needs few iterations in two and three dimensions, with any conductivity") {
  const int dimensions = GENERATE(2, 3);
  const auto [within, around] = GENERATE(std::pair(1.0, 1e-6), std::pair(1e-3, 0.0),
                                         std::pair(0.0, 0.0), std::pair(1e3, 1e3));
  const bool has_walls = GENERATE(true, false);
  CAPTURE(dimensions, within, around, has_walls);
  const Coupled system =
      eddy_currents({dimensions, dimensions == 2 ? 24 : 7, within, around, has_walls});
  CHECK(system.solve(kAms).iterations <= 30);
}

TEST_CASE("ams is symmetric") {
  const Settings settings =
      with(kAms, {{"amg-precision", "double"}, {"precond.steps", GENERATE("1", "3")}});
  CHECK(asymmetry(eddy_currents({.around = 0.1}), settings) < 1e-10);
}

TEST_CASE("ams takes a negative matrix, no free node, and eliminated walls") {
  Coupled negative = eddy_currents({});
  const std::int64_t plain = negative.solve(kAms).iterations;
  negative.a = scaled(negative.a, -1);
  CHECK(negative.solve(kAms).iterations == plain);
  CHECK(eddy_currents({.dimensions = 2, .side = 1}).solve(kAms).iterations == 1);

  Coupled system = eddy_currents({});
  const auto is_outer = [](const auto& entry) {
    return entry.first % 8 % 7 == 0 || entry.first / 8 % 8 % 7 == 0 || entry.first / 64 % 7 == 0;
  };
  for (auto& edge : system.gradient) {
    if (!std::ranges::all_of(edge, is_outer)) std::erase_if(edge, is_outer);
  }
  CHECK(system.solve(kAms).iterations <= plain + 4);
}

TEST_CASE("ams follows new values, also where a conductivity comes or goes") {
  const Coupled all = eddy_currents({.within = 10, .around = 0.1});
  const Coupled some = eddy_currents({.within = 1, .around = 0});
  check_update(all, eddy_currents({.within = 0.1, .around = 1e-3}), kAms);
  check_update(all, some, kAms);
  check_update(some, all, kAms);

  Solver solver = some.solver(with(kAms, {{"refresh", "keep"}}));
  Coupled stiffer = some;
  stiffer.a = scaled(some.a, 1.5);
  solver.update_values(Share(stiffer.a).values.data());
  CHECK(stiffer.solve_by(solver).iterations <= 40);
}

TEST_CASE("ams names what it lacks") {
  Coupled system = eddy_currents({.side = 2});
  CHECK(contains(Coupled{system.a}.refusal(kAms), "--gradient"));
  system.dimensions = 1;
  system.points.resize(system.points.size() / 3);
  CHECK(contains(system.refusal(kAms), "--coordinates"));
}

// What aggregation makes of a structure's coordinates and fields.

#include <array>

#include "support/catch.hpp"
#include "support/system.hpp"

namespace rondo::test {
namespace {

/// A block of trilinear bricks, clamped on its sides.
struct Slab {
  using Node = std::array<int, 3>;
  Node cells;
  std::array<double, 3> widths{1, 1, 1};
  /// Supports also hold the last displacement of a band of nodes below, which is then no unknown.
  bool has_rollers = false;

  struct Unknown {
    Node node;
    int component;
    auto operator<=>(const Unknown&) const = default;
  };

  [[nodiscard]] std::map<Unknown, std::int64_t> unknowns() const {
    std::map<Unknown, std::int64_t> numbers;
    for (int x = 1; x < cells[0]; ++x) {
      for (int k = 3 * (cells[2] + 1); k < 3 * (cells[2] + 1) * cells[1]; ++k) {
        const Unknown one{{x, k / 3 / (cells[2] + 1), k / 3 % (cells[2] + 1)}, k % 3};
        if (!has_rollers || one.node[2] > 0 || one.component < 2 || x % 4 != 1)
          numbers.emplace(one, numbers.size());
      }
    }
    return numbers;
  }

  /// The integral of the derivative along i of one node's function, times that along j of
  /// another's.
  [[nodiscard]] double integral(Node a, int i, Node b, int j) const {
    double product = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const double h = widths.at(axis);
      double sum = 0;
      for (int cell = std::max({a.at(axis), b.at(axis), 1}) - 1;
           cell <= std::min({a.at(axis), b.at(axis), cells.at(axis) - 1}); ++cell) {
        const double of_a = axis != i ? 0.5 : a.at(axis) == cell ? -1 / h : 1 / h;
        const double of_b = axis != j ? 0.5 : b.at(axis) == cell ? -1 / h : 1 / h;
        const bool is_mass = axis != i && axis != j;
        sum += h * (!is_mass ? of_a * of_b : a.at(axis) == b.at(axis) ? 1.0 / 3 : 1.0 / 6);
      }
      product *= sum;
    }
    return product;
  }

  [[nodiscard]] Sparse stiffness() const {
    const auto numbers = unknowns();
    Sparse a(numbers.size());
    for (const auto& [u, row] : numbers) {
      for (int k = 0; k < 81; ++k) {
        const Unknown v{
            {u.node[0] + k / 27 - 1, u.node[1] + k / 9 % 3 - 1, u.node[2] + k / 3 % 3 - 1}, k % 3};
        const auto found = numbers.find(v);
        if (found == numbers.end()) continue;
        double& entry = a[row][found->second];
        entry = 1.5 * integral(u.node, u.component, v.node, v.component) +
                integral(u.node, v.component, v.node, u.component);
        for (int axis = 0; axis < 3 && u.component == v.component; ++axis)
          entry += integral(u.node, axis, v.node, axis);
      }
    }
    return a;
  }
};

struct Given {
  bool block_size = false, fields = false, points = false;
  double shift = 0;  ///< Of the points.
};

Solved solve_slab(const Slab& slab, Given given) {
  const Sparse a = slab.stiffness();
  const Share share(a);
  std::vector<std::int32_t> fields;
  Vector points;
  for (const auto& [one, row] : slab.unknowns()) {
    if (row < share.first || row >= share.first + share.count) continue;
    fields.push_back(one.component);
    for (int axis = 0; axis < 3; ++axis)
      points.push_back(given.shift + one.node.at(axis) * slab.widths.at(axis));
  }
  SolverOptions options{.precond = Precond::amg, .block_size = given.block_size ? 3 : 1};
  if (given.fields) options.hints.fields = {fields.data()};
  if (given.points) {
    options.hints.dimensions = 3;
    options.hints.points = {{share.count, points.data()}};
  }
  Solved solved = solve(a, Vector(a.size(), 1), options);
  REQUIRE(solved.converged());
  return solved;
}

}  // namespace

TEST_CASE("coordinates give a structure its rigid-body modes", "[structure]") {
  const Slab slab{{18, 18, 2}};
  const Solved without = solve_slab(slab, {.block_size = true});
  const Solved with = solve_slab(slab, {.block_size = true, .points = true});
  REQUIRE(3 * with.iterations < 2 * without.iterations);
  REQUIRE(warns_of(without, "--coordinates"));
  REQUIRE(with.warnings.empty());
  const Solved far = solve_slab(slab, {.block_size = true, .points = true, .shift = 1e8});
  REQUIRE(far.iterations == with.iterations);
}

TEST_CASE("nodes stay together where supports have removed single unknowns", "[structure]") {
  const Slab slab{.cells = {12, 12, 4}, .has_rollers = true};
  const Solved whole = solve_slab({slab.cells}, {.block_size = true, .points = true});
  const Given given = GENERATE(Given{.fields = true, .points = true}, Given{.points = true});
  const Solved held = solve_slab(slab, given);
  REQUIRE(held.amg->operator_complexity < whole.amg->operator_complexity + 0.1);
  REQUIRE(held.iterations <= whole.iterations + 3);
  REQUIRE(solve_slab(slab, {.fields = true}).amg->operator_complexity < 1.2);
}

TEST_CASE("flat elements coarsen through the thickness", "[structure]") {
  const Solved plate = solve_slab({{20, 20, 3}, {4, 4, 1}}, {.block_size = true, .points = true});
  REQUIRE(plate.amg->operator_complexity < 1.2);
  REQUIRE(plate.iterations <= 90);
}

}  // namespace rondo::test

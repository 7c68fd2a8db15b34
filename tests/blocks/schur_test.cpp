#include "coupled.hpp"

using namespace rondo;
using namespace rondo::test;
using detail::BlockStructure;

namespace {

struct Flow {
  int side = 14;
  double viscosity = 1, wind = 0, mass = 0;
  double continuity = 1;     ///< The factor of the pressure's rows.
  double stabilisation = 0;  ///< Of a Laplacian on the pressure.
  bool enclosed = false;     ///< Else the faces on one side are an outlet.
};

/// On a staggered grid, field after field. Each cell has the faces on its far sides; those in a
/// wall keep only a diagonal.
Coupled staggered(const Flow& flow) {
  const int n = flow.side;
  const int cells = n * n;
  Coupled system{Sparse(3 * cells)};
  system.pressure_field = 2;
  for (int i = 0; i < 3 * cells; ++i) system.fields.push_back(i / cells);
  Sparse& a = system.a;
  for (int axis = 0; axis < 2; ++axis) {
    const int stride = axis == 0 ? 1 : n;
    const auto is_last = [&](int cell) { return cell / stride % n == n - 1; };
    const auto is_wall = [&](int cell) { return is_last(cell) && (axis == 1 || flow.enclosed); };
    const auto couple = [&](int face, int cell, double value) {
      a[face][2 * cells + cell] = value;
      a[2 * cells + cell][face] = flow.continuity * value;
    };
    for (int cell = 0; cell < cells; ++cell) {
      const int face = axis * cells + cell;
      a[face][face] = 4 * flow.viscosity + flow.wind + flow.mass;
      if (is_wall(cell)) continue;
      for (const int step : {-n, -1, 1, n}) {
        const int other = cell + step;
        if (other < 0 || other >= cells || is_wall(other)) continue;
        if (std::abs(step) == 1 && other / n != cell / n) continue;
        a[face][face + step] = -flow.viscosity - (step == -1 ? flow.wind : 0);
      }
      couple(face, cell, -1);
      if (!is_last(cell)) couple(face, cell + stride, 1);
    }
  }
  const Sparse laplacian = grid(n, 0, true);
  for (int cell = 0; cell < cells && flow.stabilisation != 0; ++cell) {
    for (const auto& [j, value] : laplacian[cell])
      a[2 * cells + cell][2 * cells + j] = -flow.continuity * flow.stabilisation * value;
  }
  return system;
}

/// With a cell's three unknowns together, and no fields.
Coupled by_cells(const Coupled& system) {
  const std::int64_t cells = std::ssize(system.a) / 3;
  const auto place = [&](std::int64_t i) { return i % cells * 3 + i / cells; };
  Coupled result{Sparse(system.a.size()), 3, {}, system.pressure_field};
  for (std::int64_t i = 0; i < 3 * cells; ++i) {
    for (const auto& [j, value] : system.a[i]) result.a[place(i)][place(j)] = value;
  }
  return result;
}

Coupled with_mass_matrix(Coupled system, double value) {
  for (const int field : system.fields) system.schur_diagonal.push_back(field == 2 ? value : 0);
  return system;
}

const Settings kSchur{{"precond", "schur"}, {"method", "gmres"}, {"restart", "60"}};

std::string complement_for(const Coupled& system) {
  Solved solved = system.solve(kSchur);
  CHECK(solved.iterations <= 40);
  return solved.solver["precond.complement"];
}

}  // namespace

TEST_CASE("each complement takes either sign, a stabilised pressure and an enclosed flow") {
  const std::string complement = GENERATE("diagonal", "lsc", "given");
  const Flow flow{.stabilisation = GENERATE(0.0, 0.1), .enclosed = GENERATE(false, true)};
  CAPTURE(complement, flow.stabilisation, flow.enclosed);
  const Settings settings = with(kSchur, {{"precond.complement", complement}});
  const Solved solved = with_mass_matrix(staggered(flow), 1).solve(settings);
  CHECK(solved.iterations <= 35);

  Flow flipped = flow;
  flipped.continuity = -1;
  const Solved other = with_mass_matrix(staggered(flipped), 1).solve(settings);
  CHECK(std::abs(other.iterations - solved.iterations) <= 1);
}

TEST_CASE("the commutator is nearly exact for a diagonal velocity block") {
  const Coupled darcy = staggered({.side = GENERATE(1, 9), .viscosity = 0, .mass = 3});
  const Settings exact{{"precond.velocity", "jacobi"}, {"precond.pressure", "dense"}};
  CHECK(darcy.solve(with(kSchur, with(exact, {{"precond.complement", "lsc"}}))).iterations <= 10);
}

TEST_CASE("the complement follows the hints and the velocity block") {
  CHECK(complement_for(staggered({})) == "diagonal");
  CHECK(complement_for(with_mass_matrix(staggered({}), -1)) == "given");
  CHECK(complement_for(staggered({.mass = 10})) == "lsc");
  CHECK(complement_for(with_mass_matrix(staggered({.wind = 3}), 1)) == "lsc");
}

TEST_CASE("the diagonal marks the pressure where no hint does") {
  Coupled system = staggered({.stabilisation = GENERATE(0.0, 0.1)});
  if (GENERATE(false, true)) system = by_cells(system);
  const std::int64_t named = system.solve(kSchur).iterations;
  CHECK(structure_of(system) == BlockStructure::saddle_point);
  system.pressure_field.reset();
  CHECK(system.solve(kSchur).iterations == named);
  const Coupled bare{system.a};
  CHECK(bare.solve(kSchur).iterations <= named + 3);
  CHECK(structure_of(bare) == BlockStructure::saddle_point);
}

TEST_CASE("other matrices are not taken for saddle points") {
  CHECK(structure_of({grid(5, 1)}) == BlockStructure::none);
  Sparse swapped = tridiagonal(9, -1, 4, -1);
  swapped[3][3] = swapped[4][4] = 0;
  CHECK(structure_of({swapped}) == BlockStructure::none);
}

TEST_CASE("schur follows new values") {
  const double wind = GENERATE(0.0, 1.0);
  check_update(staggered({.wind = wind}), staggered({.viscosity = 30, .wind = 50 * wind}), kSchur);
}

TEST_CASE("schur names what it lacks") {
  CHECK(contains(Coupled{grid(4)}.refusal(kSchur), "--pressure-field"));
  Coupled system = staggered({.side = 3});
  CHECK(contains(system.refusal(with(kSchur, {{"precond.complement", "given"}})), "--schur"));
  Coupled gap = with_mass_matrix(system, 1);
  gap.schur_diagonal.back() = 0;
  CHECK(contains(gap.refusal(kSchur), "--schur"));
  CHECK(contains(system.refusal(with(kSchur, {{"method", "cg"}})), "symmetric"));
  system.pressure_field = 0;
  CHECK(contains(system.refusal(kSchur), "row 19 "));
}

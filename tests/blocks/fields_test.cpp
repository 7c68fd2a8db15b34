#include "coupled.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

/// Species that diffuse at different rates, and of which each turns into the next; or also back.
Coupled species(int side, int count, bool both_ways, bool interleaved, double rate = 1) {
  const Sparse laplacian = grid(side);
  const int nodes = side * side;
  const auto row = [&](std::int64_t node, int k) {
    return interleaved ? node * count + k : k * nodes + node;
  };
  Coupled system{Sparse(nodes * count), interleaved ? count : 1};
  if (!interleaved) system.fields.resize(system.a.size());
  for (int node = 0; node < nodes; ++node) {
    for (int k = 0; k < count; ++k) {
      auto& entries = system.a[row(node, k)];
      for (const auto& [j, value] : laplacian[node]) entries[row(j, k)] = (k + 1) * value;
      entries[row(node, k)] += 2 * rate;
      if (k > 0) entries[row(node, k - 1)] = -rate;
      if (both_ways && k + 1 < count) entries[row(node, k + 1)] = -rate;
      if (!interleaved) system.fields[row(node, k)] = k;
    }
  }
  return system;
}

const Settings kFields{{"precond", "fields"}};

}  // namespace

TEST_CASE("fields inverts a block triangular matrix, however its fields lie") {
  const Coupled system = species(3, GENERATE(3, 10), false, GENERATE(true, false));
  CHECK(system.solve(with(kFields, {{"method", "gmres"}, {"precond.each", "dense"}})).iterations ==
        1);
}

TEST_CASE("fields is symmetric for CG") {
  const Coupled system = species(14, 3, true, GENERATE(true, false));
  const Settings settings =
      with(kFields,
           {{"method", "cg"}, {"precond.passes", GENERATE("1", "2")}, {"amg-precision", "double"}});
  CHECK(asymmetry(system, settings) < 1e-10);
  CHECK(system.solve(settings).iterations <= 12);
}

TEST_CASE("a field has its own part, and keeps its choices to itself") {
  Coupled system = species(14, 3, false, false);
  system.a[200][201] *= 0.5;  // Field 1 is no longer symmetric.
  Solved solved = system.solve(with(kFields, {{"method", "gmres"}, {"precond.field-2", "jacobi"}}));
  CHECK(solved.solver["precond.field-0.smoother.type"] == "chebyshev");
  CHECK(solved.solver["precond.field-1.smoother.type"] != "chebyshev");
  CHECK(solved.solver["precond.field-2.type"] == "jacobi");
  CHECK(!solved.solver.contains("precond.each.smoother.type"));
}

TEST_CASE("fields follows new values, and is set up anew for those of another scale") {
  const Coupled first = species(14, 3, true, false);
  check_update(first, species(14, 3, true, false, 0.01), with(kFields, {{"method", "cg"}}));

  Coupled next = first;
  next.a = scaled(next.a, 1e60);
  Solver solver = first.solver(kFields);
  const Solved before = first.solve_by(solver);
  solver.update_values(Share(next.a).values.data());
  CHECK(next.solve_by(solver).iterations <= before.iterations + 1);
}

TEST_CASE("fields names what it lacks") {
  CHECK(contains(Coupled{grid(4)}.refusal(kFields), "--fields"));
  CHECK(contains(species(3, 2, true, true).refusal(with(kFields, {{"precond.field-2", "jacobi"}})),
                 "from 0 to 1"));
  CHECK(contains(Coupled{from_dense({{1, 1}, {1, 0}}), 2}.refusal(kFields), "--precond schur"));
}

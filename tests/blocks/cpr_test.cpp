#include "coupled.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

/// Each phase flows with the pressure and stores its saturation, which the wind carries along. The
/// last phase fills what the others leave.
Coupled reservoir(int side, int phases, int pressure, double storage = 1) {
  const Sparse laplacian = grid(side);
  Coupled system{Sparse(laplacian.size() * phases), phases, {}, pressure};
  const auto saturation = [&](int k) { return (pressure + 1 + k) % phases; };
  for (int cell = 0; cell < side * side; ++cell) {
    for (int phase = 0; phase < phases; ++phase) {
      auto& row = system.a[cell * phases + phase];
      for (const auto& [j, value] : laplacian[cell])
        row[j * phases + pressure] = value * (1 + phase) * (2 + std::sin(0.01 * cell * phase));
      for (int k = 0; k + 1 < phases; ++k) {
        const double share = phase + 1 == phases ? -1 : phase == k ? 1 : 0;
        if (share == 0) continue;
        row[cell * phases + saturation(k)] = share * (storage + 0.5);
        if (cell % side > 0) row[(cell - 1) * phases + saturation(k)] = -share * 0.5;
      }
    }
  }
  return system;
}

const Settings kCpr{{"precond", "cpr"}, {"method", "gmres"}};

}  // namespace

TEST_CASE("cpr takes any block size, with the pressure in any place") {
  const int phases = GENERATE(2, 3, 5);
  const Coupled system = reservoir(17, phases, GENERATE(0, 1));
  const Solved solved = system.solve(kCpr);
  CHECK(solved.iterations <= 14);
  CHECK(2 * solved.iterations < system.solve(with(kCpr, {{"precond", "dilu"}})).iterations);
  CHECK(structure_of(system) == detail::BlockStructure::reservoir);
}

TEST_CASE("cpr with an exact pressure inverts a system with no transport") {
  Coupled system = reservoir(GENERATE(1, 3), 3, 1);
  for (std::int64_t i = 0; i < std::ssize(system.a); ++i) {
    std::erase_if(system.a[i], [&](const auto& entry) {
      return entry.first % 3 != 1 && entry.first / 3 != i / 3;
    });
  }
  const Settings exact{{"precond.pressure", "dense"}, {"precond.relaxation", "block-jacobi"}};
  CHECK(system.solve(with(kCpr, exact)).iterations == 1);
}

TEST_CASE("fields that take turns stand for the block size") {
  Coupled system = reservoir(12, 2, 1);
  const std::int64_t by_nodes = system.solve(kCpr).iterations;
  system.block_size = 1;
  for (std::size_t i = 0; i < system.a.size(); ++i) system.fields.push_back(i % 2);
  CHECK(system.solve(kCpr).iterations == by_nodes);
  std::ranges::sort(system.fields);
  CHECK(contains(system.refusal(kCpr), "consecutive"));
  CHECK(contains(Coupled{system.a}.refusal(kCpr), "--block-size"));
}

TEST_CASE("cpr follows new values") {
  Coupled next = reservoir(17, 3, 0, 0.2);
  for (std::size_t i = 0; i < next.a.size(); i += 3) {
    for (auto& entry : next.a[i]) entry.second *= 20;
  }
  check_update(reservoir(17, 3, 0), next, kCpr);
}

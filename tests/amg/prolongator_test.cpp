// P, against its definition. On a GPU, short rows get a thread each and long ones a warp.

#include "amg/prolongator.hpp"

#include <algorithm>
#include <cmath>

#include "amg/row_norms.hpp"
#include "expect_rows.hpp"
#include "sparse/hash.hpp"
#include "support/catch.hpp"
#include "support/expect.hpp"
#include "support/team.hpp"
#include "systems.hpp"

namespace rondo::test {
namespace {

using namespace detail;

constexpr GlobalIndex kFineRows = 600;
constexpr GlobalIndex kAggregates = 40;

GlobalIndex aggregate_of(GlobalIndex i) { return i % 17 == 5 ? -1 : i * 7 % kAggregates; }

/// Every tenth row is four times as long.
Entries coupled_row(GlobalIndex i, int length) {
  Entries row;
  for (int k = 0; k < (i % 10 == 0 ? 4 : 1) * length; ++k) {
    const std::uint64_t hash = splitmix64(i * 1000 + k);
    row[static_cast<GlobalIndex>(hash % kFineRows)] = -1 - static_cast<double>(hash >> 60);
  }
  row[i] = 10.0 * length;
  return row;
}

Entries by_definition(GlobalIndex i, const Entries& row) {
  const GlobalIndex own = aggregate_of(i);
  if (own < 0) return {};
  Entries ties{{own, 0}};
  double largest = 0;
  double l1 = 0;
  for (const auto& [j, value] : row) {
    const GlobalIndex home = aggregate_of(j);
    l1 += std::fabs(value);
    if (j != i) largest = std::max(largest, std::fabs(value));
    if (home >= 0 && (ties.size() < 24 || ties.contains(home))) ties[home] += std::fabs(value);
  }
  Entries weights{{own, 1}};
  for (const auto& [j, value] : row) {
    const GlobalIndex home = aggregate_of(j);
    const bool is_kept = ties.contains(home) && ties[home] > 0.3F * largest;
    if (home >= 0) weights[is_kept ? home : own] -= 1.6 * value / l1;
  }
  return weights;
}

void check_prolongator(Worker& worker, int length) {
  Queue& queue = worker.queue();
  const Formula formula{kFineRows, [=](GlobalIndex i) { return coupled_row(i, length); }};
  const Partition rows = uneven(kFineRows, worker.team_size());
  Assembly assembly(worker, rows, tabulate(worker, formula, rows).raw());
  const Matrix& a = assembly.matrix();
  std::vector<GlobalIndex> of_row(a.rows());
  for (Index i = 0; i < a.rows(); ++i) of_row[i] = aggregate_of(a.first_row() + i);

  Prolongator p(a, {Partition::even(kAggregates, worker.team_size()), {queue, of_row}}, {}, {},
                true);
  p.follow(a, finest_norms(a).l1.data());
  expect_rows<float>(
      p.matrix(), [&](GlobalIndex i) { return by_definition(i, formula.row(i)); }, 2e-7);
}

}  // namespace

TEST_CASE("a prolongator has the entries of its definition", "[prolongator]") {
  const int length = GENERATE(1, 7, 20, 45);
  REQUIRE_NOTHROW(team().run([&](Worker& worker) { check_prolongator(worker, length); }));
}

}  // namespace rondo::test

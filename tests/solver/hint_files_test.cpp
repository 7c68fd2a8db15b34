// The program's way from files to a part, under a partition that renumbers the rows.

#include <fmt/format.h>

#include <deque>

#include "hint_probe.hpp"
#include "io/scratch.hpp"
#include "sparse/row_names.hpp"
#include "support/team.hpp"
#include "workload.hpp"

using namespace rondo;
using namespace rondo::test;

namespace {

std::string as_market(const Sparse& a, std::size_t columns) {
  std::string lines;
  int entries = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (const auto& [j, value] : a[i]) {
      lines += fmt::format("{} {} {}\n", i + 1, j + 1, value);
      ++entries;
    }
  }
  return fmt::format("%%MatrixMarket matrix coordinate real general\n{} {} {}\n{}", a.size(),
                     columns, entries, lines);
}

void check_files_of(const Hinted& given, app::Partitioning partition, int block_size,
                    bool diagonal = false) {
  Scratch scratch;
  const std::size_t n = given.a.size();
  const std::size_t d = given.dimensions;
  Sparse points(given.points.size() / d);
  for (std::int64_t k = 0; const double x : given.points) points[k / d][k % d] = x, ++k;
  Sparse column(n);
  for (std::size_t i = 0; diagonal && i < n; ++i) column[i][0] = given.schur[i].begin()->second;

  app::Settings settings{.matrix = scratch.save(as_market(given.a, n), false, "A"),
                         .partition = partition};
  app::HintFiles& files = settings.hints;
  files.coordinates = scratch.save(as_market(points, d), false, "X");
  if (!given.fields.empty())
    files.fields = scratch.save(fmt::format("{}\n", fmt::join(given.fields, "\n")), false, "F");
  if (!given.gradient.empty())
    files.gradient = scratch.save(as_market(given.gradient, points.size()), false, "G");
  if (!given.schur.empty())
    files.schur =
        scratch.save(diagonal ? as_market(column, 1) : as_market(given.schur, n), true, "S");

  std::deque<app::Workload> loads;
  for (int k = 0; k < devices(); ++k) loads.emplace_back(team().worker(k));
  team().run([&](Worker& worker) {
    loads[worker.local_id()].load(settings);
    detail::name_rows(0, nullptr);
  });
  SolverOptions options = probing();
  options.hints.pressure_field = given.pressure_field;
  std::vector<Rows> blocks;
  for (const app::Workload& load : loads) {
    blocks.push_back(load.rows());
    load.hints().add_to(options.hints);
  }
  const Solver solver(team(), blocks, options);
  check_probe(given, block_size, partition == app::Partitioning::graph);
}

}  // namespace

TEST_CASE("files of hints follow the partition, which keeps nodes together", "[hints]") {
  const auto partition = GENERATE(app::Partitioning::rows, app::Partitioning::graph);
  check_files_of(Hinted::edges(101, 37), partition, 1);
  for (const bool supports : {false, true}) {
    Hinted given = Hinted::structure(41, supports);
    given.add_schur(supports);
    check_files_of(given, partition, supports ? 1 : 3, supports);
  }
  Hinted without_fields = Hinted::structure(41, false);
  without_fields.fields.clear();
  check_files_of(without_fields, partition, 3);
}

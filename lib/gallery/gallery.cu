#include "gallery/gallery.hpp"

#include "gallery/boxes.hpp"
#include "gallery/elasticity.hpp"
#include "gallery/stencils.hpp"
#include "rondo/runtime/error.hpp"
#include "rondo/runtime/launch.hpp"
#include "runtime/scan.hpp"

namespace rondo::gallery {
namespace {

/// Gives each worker its rows, with no entries yet.
DeviceRows share_out(Worker& worker, GlobalIndex rows, const std::optional<Boxes>& boxes) {
  DeviceRows block{boxes ? boxes->partition() : Partition::even(rows, worker.team_size())};
  const int id = worker.id();
  for (int other = 0; other < worker.team_size(); ++other) {
    if (block.partition.count(other) <= kMostLocalRows) continue;
    const GlobalIndex least = std::max<GlobalIndex>(rows / kMostLocalRows, worker.team_size()) + 1;
    throw Error(ErrorKind::invalid_input, "a problem of " + std::to_string(rows) +
                                              " rows needs at least " + std::to_string(least) +
                                              " devices");
  }
  if (!boxes) return block;
  GlobalIndex* const user_rows =
      block.user_rows.emplace(worker.queue(), block.partition.count(id)).data();
  const Boxes layout = *boxes;
  for_each(worker.queue(), block.partition.count(id),
           [=] RONDO_HD(Index i) { user_rows[i] = layout.to_user(id, i); });
  return block;
}

/// Gives the columns the solver's numbers, and sorts the few that then stand out of order.
void renumber_columns(Queue& queue, Boxes boxes, DeviceRows& block) {
  const Offset* const offsets = block.offsets.data();
  GlobalIndex* const columns = block.columns.data();
  double* const values = block.values.data();
  for_each(queue, std::ssize(block.offsets) - 1, [=] RONDO_HD(Index i) {
    for (Offset k = offsets[i]; k < offsets[i + 1]; ++k) {
      const GlobalIndex column = boxes.to_solver(columns[k]);
      const double value = values[k];
      Offset place = k;
      for (; place > offsets[i] && columns[place - 1] > column; --place) {
        columns[place] = columns[place - 1];
        values[place] = values[place - 1];
      }
      columns[place] = column;
      values[place] = value;
    }
  });
}

template <class Stencil>
void tabulate(Worker& worker, DeviceRows& block, Stencil stencil) {
  Queue& queue = worker.queue();
  const UserRows row = block.numbers(worker.id());
  const GlobalIndex count = block.partition.count(worker.id());
  block.offsets = Buffer<Offset>(queue, count + 1);
  Offset* const offsets = block.offsets.data();
  for_each(queue, count, [=] RONDO_HD(Index i) {
    Offset length = 0;
    stencil(row(i), [&](GlobalIndex, double) { ++length; });
    offsets[i] = length;
  });
  block.columns = Buffer<GlobalIndex>(queue, detail::counts_to_offsets(queue, block.offsets));
  block.values = {queue, block.columns.size()};
  GlobalIndex* const columns = block.columns.data();
  double* const values = block.values.data();
  for_each(queue, count, [=] RONDO_HD(Index i) {
    Offset k = offsets[i];
    stencil(row(i), [&](GlobalIndex column, double value) {
      columns[k] = column;
      values[k++] = value;
    });
  });
}

template <class Weight>
void seven_point(Worker& worker, DeviceRows& block, Grid grid, Weight weight) {
  tabulate(worker, block, SevenPoint<Weight>{grid, weight});
}

void elastic_cube(Worker& worker, Problem& problem, Elasticity body) {
  tabulate(worker, problem.rows, body);
  problem.mode_count = body.kModes;
  const UserRows row = problem.rows.numbers(worker.id());
  const GlobalIndex count = problem.rows.partition.count(worker.id());
  problem.modes = Buffer<double>(worker.queue(), count * body.kModes);
  double* const modes = problem.modes.data();
  for_each(worker.queue(), count * body.kModes, [=] RONDO_HD(Offset at) {
    modes[at] = body.rigid_motion(static_cast<int>(at / count), row(at % count));
  });
}

void fill_in(Worker& worker, Problem& problem, const std::string& name, Grid grid) {
  DeviceRows& rows = problem.rows;
  if (name == "poisson27") return tabulate(worker, rows, TwentySevenPoint{grid});
  if (name == "diffusion7") return seven_point(worker, rows, grid, Diffusion{});
  if (name == "convection7") return seven_point(worker, rows, grid, Convection{grid});
  if (name == "anisotropic7") return seven_point(worker, rows, grid, Anisotropic{});
  if (name == "elasticity") return elastic_cube(worker, problem, {grid.n});
  if (name == "pressure7") return seven_point(worker, rows, grid, Pressure{grid});
  seven_point(worker, rows, grid, Poisson{});
}

}  // namespace

Problem generate(Worker& worker, const ProblemName& problem, Cut cut) {
  const bool elastic = problem.name == "elasticity";
  const GlobalIndex n = problem.size;
  const GlobalIndex across = elastic ? n + 1 : n;
  const int node_rows = elastic ? 3 : 1;
  std::optional<Boxes> boxes;
  if (cut == Cut::boxes && worker.team_size() > 1) {
    boxes.emplace(n, across, across, node_rows, worker.team_size());
  }
  Problem made{share_out(worker, n * across * across * node_rows, boxes),
               problem.name == "pressure7", node_rows};
  fill_in(worker, made, problem.name, Grid{n});
  if (boxes) renumber_columns(worker.queue(), *boxes, made.rows);
  return made;
}

}  // namespace rondo::gallery

#include "systems.hpp"

#include "gallery/right_hand_sides.hpp"
#include "support/team.hpp"

namespace rondo::test {

Formula diffusion(GlobalIndex n, const std::function<double(GlobalIndex, int)>& k, bool closed) {
  const auto row = [=](GlobalIndex i) {
    Entries entries{{i, 0}};
    GlobalIndex step = 1;
    for (int axis = 0; axis < 3; ++axis, step *= n) {
      for (const int side : {-1, 1}) {
        const GlobalIndex at = i / step % n + side;
        const GlobalIndex j = i + side * step;
        if (at >= 0 && at < n) {
          entries[i] -= entries[j] = -2 / (1 / k(i, axis) + 1 / k(j, axis));
        } else if (!closed) {
          entries[i] += k(i, axis);
        }
      }
    }
    return entries;
  };
  return {n * n * n, row};
}

Formula chain_with_hubs(GlobalIndex rows, GlobalIndex hubs) {
  const auto row = [=](GlobalIndex i) {
    Entries entries;
    for (GlobalIndex j = 0; j < (i < hubs ? rows : hubs); ++j) entries[j] = -0.5;
    if (i > hubs) entries[i - 1] = -1;
    if (i >= hubs && i + 1 < rows) entries[i + 1] = -1;
    entries.erase(i);
    double diagonal = 1e-3;
    for (const auto& [j, value] : entries) diagonal -= value;
    entries[i] = diagonal;
    return entries;
  };
  return {rows, row};
}

Partition uneven(GlobalIndex rows, int workers) {
  std::vector<GlobalIndex> starts{0};
  for (int worker = 1; worker < workers; ++worker) {
    starts.push_back(worker == 2 ? starts.back()
                                 : std::min(rows * worker / (workers + 1) + 1, rows));
  }
  starts.push_back(rows);
  return Partition(starts);
}

gallery::DeviceRows tabulate(Worker& worker, const Formula& a, const Partition& partition) {
  std::vector<Offset> offsets{0};
  std::vector<GlobalIndex> columns;
  std::vector<double> values;
  for (GlobalIndex i = partition.first(worker.id()); i < partition.first(worker.id() + 1); ++i) {
    for (const auto& [column, value] : a.row(i)) {
      columns.push_back(column);
      values.push_back(value);
    }
    offsets.push_back(std::ssize(columns));
  }
  Queue& queue = worker.queue();
  return {partition, {queue, offsets}, {queue, columns}, {queue, values}};
}

System::System(const std::string& problem) : parts_(team().local_workers()) {
  team().run([&](Worker& worker) {
    parts_[worker.local_id()] = gallery::generate(worker, gallery::parse_problem(problem));
  });
}

System::System(const Formula& a) : parts_(team().local_workers()) {
  team().run([&](Worker& worker) {
    parts_[worker.local_id()].rows = tabulate(worker, a, uneven(a.rows, worker.team_size()));
  });
}

Solver System::solver(SolverOptions options) const {
  std::vector<Rows> blocks;
  for (const gallery::Problem& part : parts_) {
    const gallery::DeviceRows& rows = part.rows;
    blocks.emplace_back(std::ssize(rows.offsets) - 1, rows.offsets.data(), rows.columns.data(),
                        rows.values.data());
    options.block_size = std::max(options.block_size, part.block_size);
    options.null_space.constant |= part.constant_null_space;
    if (part.mode_count == 0) continue;
    options.near_null_space.count = part.mode_count;
    options.near_null_space.vectors.push_back(part.modes.data());
  }
  return {team(), blocks, options};
}

Report System::solve(Solver& solver, bool sines) const {
  std::vector<Buffer<double>> vectors(2 * parts_.size());
  std::vector<const double*> b(parts_.size());
  std::vector<double*> x(parts_.size());
  team().run([&](Worker& worker) {
    const int place = worker.local_id();
    const gallery::Problem& part = parts_[place];
    Buffer<double>& own_b = vectors[2 * place] = {worker.queue(), part.rows.offsets.size() - 1};
    Buffer<double>& own_x = vectors[2 * place + 1] = {worker.queue(), own_b.size()};
    if (sines || part.constant_null_space) {
      gallery::fill_with_product_of_sines(worker, part.rows, own_b);
    } else {
      gallery::fill(worker.queue(), own_b, 1);
    }
    worker.queue().zero(own_x);
    b[place] = own_b.data();
    x[place] = own_x.data();
  });
  return solver.solve(b, x);
}

Report System::solve(const SolverOptions& options, bool sines) const {
  Solver made = solver(options);
  return solve(made, sines);
}

std::vector<const double*> System::values() const {
  std::vector<const double*> values;
  values.reserve(parts_.size());
  for (const gallery::Problem& part : parts_) values.push_back(part.rows.values.data());
  return values;
}

}  // namespace rondo::test

#include "system.hpp"

#include <filesystem>

#include "bench.hpp"
#include "gallery/right_hand_sides.hpp"
#include "io/files.hpp"
#include "runtime/fail.hpp"

namespace rondo::bench {
namespace {

gallery::DeviceRows read_rows(Worker& worker, const std::string& file) {
  const HostRows rows = io::read_matrix(host_comm(worker), file);
  if (rows.partition.rows() != rows.global_columns) reject("{} is not square", file);
  Queue& queue = worker.queue();
  return {rows.partition, {queue, rows.offsets}, {queue, rows.columns}, {queue, rows.values}};
}

}  // namespace

System::System(const TeamOptions& options, const std::string& name, gallery::Cut cut, MPI_Comm comm)
    : team_(comm, options), parts_(team_.local_workers()) {
  const bool is_file = std::filesystem::exists(name) || name.find(':') == std::string::npos;
  team_.run([&](Worker& worker) {
    Part& part = parts_[worker.local_id()];
    part.rows = is_file ? read_rows(worker, name)
                        : gallery::generate(worker, gallery::parse_problem(name), cut).rows;
    part.b = Buffer<double>(worker.queue(), part.rows.partition.count(worker.id()));
    part.x = {worker.queue(), part.b.size()};
    gallery::fill(worker.queue(), part.b, 1);
  });
}

void System::set_up(SolverOptions options) {
  std::vector<Rows> blocks;
  blocks.reserve(parts_.size());
  for (const Part& part : parts_) {
    blocks.emplace_back(std::ssize(part.b), part.rows.offsets.data(), part.rows.columns.data(),
                        part.rows.values.data());
  }
  options.remember = 0;  // Each solve has the same b.
  solver_.emplace(team_, blocks, options);
}

Report System::solve() { return run({}); }

Report System::solve(int iterations) {
  return run(Tolerances{.max_iterations = iterations, .fixed_iterations = true});
}

Report System::run(const std::optional<Tolerances>& tolerances) {
  std::vector<const double*> b;
  std::vector<double*> x;
  for (Part& part : parts_) {
    b.push_back(part.b.data());
    x.push_back(part.x.data());
  }
  team_.run([&](Worker& worker) { worker.queue().zero(parts_[worker.local_id()].x); });
  Report report;
  call_seconds_ = seconds_of([&] { report = solver_.value().solve(b, x, tolerances); });
  return report;
}

}  // namespace rondo::bench

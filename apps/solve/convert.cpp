// `rondo convert`: a file or a generated problem, written in another format.

#include <fmt/core.h>

#include "commands.hpp"
#include "gallery/heat.hpp"
#include "io/files.hpp"
#include "runtime/fail.hpp"

namespace rondo::app {
namespace {

/// For `heat`, the matrix of the first time step.
HostRows generate_on_host(Worker& worker, const gallery::ProblemName& name) {
  Queue& queue = worker.queue();
  gallery::DeviceRows rows = gallery::generate(worker, name).rows;
  if (name.name == "heat") {
    gallery::Heat heat(worker, name.size, rows);
    Buffer<double> temperature(queue, rows.partition.count(worker.id()));
    Buffer<double> b(queue, temperature.size());
    queue.zero(temperature);
    worker.barrier();
    heat.prepare(1, temperature.data(), b.data());
    queue.synchronize();
  }
  return {rows.partition, rows.partition.rows(), queue.read(std::exchange(rows.offsets, {})),
          queue.read(std::exchange(rows.columns, {})), queue.read(std::exchange(rows.values, {}))};
}

io::HostColumns as_columns(const HostRows& block) {
  const std::int64_t rows = std::ssize(block.offsets) - 1;
  io::HostColumns columns{block.global_columns, std::vector<double>(rows * block.global_columns)};
  for (std::int64_t row = 0; row < rows; ++row) {
    for (Offset k = block.offsets[row]; k < block.offsets[row + 1]; ++k) {
      columns.values[block.columns[k] * rows + row] = block.values[k];
    }
  }
  return columns;
}

/// The right-hand sides that go into the output with the matrix. Any that cannot are mentioned.
io::HostColumns rhs_to_keep(HostComm& host, const Settings& settings, const Partition& partition) {
  io::HostColumns rhs;
  const auto error =
      host.attempt([&] { rhs = io::read_own_rhs(host, settings.matrix, partition); });
  if (error && error->kind() != ErrorKind::invalid_input) throw Error(*error);
  const bool binary = io::OutputFormat(settings.output).kind == io::OutputFormat::Kind::petsc;
  if (!error && (rhs.count == 0 || (binary && rhs.count == 1))) return rhs;
  if (host.id() == 0) {
    fmt::print(stderr, "rondo: The file's right-hand side is left out: {}.\n",
               error ? error->what() : "only .petsc holds one, and no more than one");
  }
  return {};
}

void convert(Worker& worker, const Settings& settings) {
  HostComm& host = host_comm(worker);
  const Path& output = settings.output;
  if (settings.problem) {
    return io::write_matrix(host, output, generate_on_host(worker, *settings.problem));
  }
  const auto [rows, vectors] = io::read_contents(host, settings.matrix);
  if (vectors) return io::write_vectors(host, output, rows.partition, as_columns(rows));
  io::write_matrix(host, output, rows, rhs_to_keep(host, settings, rows.partition));
}

}  // namespace

ExitStatus run_convert(Team& team, const Job& job) {
  if (io::OutputFormat(job.whole.output).kind == io::OutputFormat::Kind::unnamed) {
    reject("--output: '{}' names no format; end it in .mtx, .mtx.gz, .petsc or .petsc.gz",
           job.whole.output.string());
  }
  team.run([&](Worker& worker) { convert(worker, job.whole); });
  return kSuccess;
}

}  // namespace rondo::app

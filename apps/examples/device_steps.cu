// Implicit time steps of a plate that cools while its conductivity grows. Kernels assemble the
// matrix and the right-hand side on the rank's GPU, and the solver takes them where they lie.
// With no GPU, the same kernels run on the host.

#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <numbers>
#include <rondo/runtime/buffer.hpp>
#include <rondo/runtime/launch.hpp>
#include <rondo/solver.hpp>

using rondo::Buffer;
using rondo::Queue;
using rondo::View;

constexpr int kSide = 96;
constexpr int kEntries = 5;  // Of a row: the cell, then its four neighbours.
constexpr double kAngle = std::numbers::pi / (kSide + 1);

/// The k-th neighbour, from 1 to 4; the cell itself where there is none.
RONDO_HD int neighbour(int cell, int k) {
  const int x = cell % kSide + (k == 1) - (k == 2);
  const int y = cell / kSide + (k == 3) - (k == 4);
  return x < 0 || x >= kSide || y < 0 || y >= kSide ? cell : x + kSide * y;
}

/// An eigenvector of the Laplacian L, so that each step's exact result is known.
RONDO_HD double first_temperature(int cell) {
  const int x = cell % kSide;
  const int y = cell / kSide;
  return sin(kAngle * (x + 1)) * sin(kAngle * (y + 1));
}

/// A missing neighbour repeats the diagonal's column, with a value of 0: repeats are summed.
void start(Queue& queue, int first, View<int> offsets, View<int> columns, View<double> t) {
  rondo::for_each(queue, std::ssize(offsets), [=] RONDO_HD(int i) { offsets[i] = kEntries * i; });
  rondo::for_each(queue, std::ssize(t), [=] RONDO_HD(int i) {
    for (int k = 0; k < kEntries; ++k) columns[kEntries * i + k] = neighbour(first + i, k);
    t[i] = first_temperature(first + i);
  });
}

/// I + conductivity L
void assemble(Queue& queue, int first, double conductivity, View<double> values) {
  rondo::for_each(queue, std::ssize(values), [=] RONDO_HD(int entry) {
    const int cell = first + entry / kEntries;
    const int k = entry % kEntries;
    values[entry] = k == 0 ? 1 + 4 * conductivity : neighbour(cell, k) == cell ? 0 : -conductivity;
  });
}

/// Returns the largest error of the rank's temperatures.
double cool() {
  // One device a rank: the ranks of a node share out its GPUs.
  rondo::Team team(MPI_COMM_WORLD, {.devices = 1});
  Queue& queue = team.worker(0).queue();
  const bool on_gpu = queue.device().is_gpu();
  if (!on_gpu && rondo::gpu_count() > 0) throw std::runtime_error(team.info().backend_reason);

  const int first = kSide * kSide * team.rank() / team.info().ranks;
  const int rows = kSide * kSide * (team.rank() + 1) / team.info().ranks - first;
  Buffer<int> offsets(queue, rows + 1), columns(queue, kEntries * rows);
  Buffer<double> values(queue, kEntries * rows), b(queue, rows), temperature(queue, rows);
  start(queue, first, offsets, columns, temperature);
  assemble(queue, first, 1, values);
  rondo::Solver solver(team, rondo::Rows(rows, offsets.data(), columns.data(), values.data()),
                       {.tolerances = {.rtol = 1e-10}});

  double decay = 1;
  for (int step = 1; step <= 8; ++step) {
    const double conductivity = 10.0 * step;
    assemble(queue, first, conductivity, values);
    solver.update_values(values.data());
    queue.copy(b, temperature);
    const rondo::Report report = solver.solve(b.data(), temperature.data());
    if (team.rank() == 0) {
      std::printf("step %d on %s: %s in %ld iterations of a %s loop\n", step,
                  on_gpu ? team.info().gpu_name.c_str() : "the host", to_string(report.status),
                  report.iterations, to_string(report.loop));
    }
    if (!report.converged()) return INFINITY;
    decay /= 1 + conductivity * (4 - 4 * std::cos(kAngle));
  }

  double error = 0;
  const std::vector<double> result = queue.read(temperature);
  for (int i = 0; i < rows; ++i)
    error = std::fmax(error, std::fabs(result[i] - decay * first_temperature(first + i)));
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (team.rank() == 0) std::printf("largest error: %.1e\n", error);
  return error;
}

int main(int argc, char** argv) {
  int threads = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
  double error = INFINITY;
  try {
    error = cool();
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return error < 1e-7 ? 0 : 1;
}

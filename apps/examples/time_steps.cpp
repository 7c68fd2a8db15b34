// Implicit time steps of a rod that cools, with a step length that grows. The program is plain C++
// and MPI, as a simulation code would be: each rank assembles its own rows.

#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <numbers>
#include <rondo/solver.hpp>
#include <vector>

namespace {

constexpr int kCells = 200;

/// Returns the largest error of the rank's temperatures.
double cool(int first, int last) {
  std::vector<int> offsets{0};
  std::vector<int> columns;
  for (int i = first; i < last; ++i) {
    for (const int j : {i, i - 1, i + 1}) {
      if (j >= 0 && j < kCells) columns.push_back(j);
    }
    offsets.push_back(static_cast<int>(columns.size()));
  }
  const auto assemble = [&](double step) {  // I + step L
    std::vector<double> values(columns.size(), -step);
    for (int i = 0; i < last - first; ++i) values[offsets[i]] = 1 + 2 * step;
    return values;
  };

  // An eigenvector of L, so that each step's exact result is known.
  const double angle = std::numbers::pi / (kCells + 1);
  std::vector<double> temperature;
  for (int i = first; i < last; ++i) temperature.push_back(std::sin(angle * (i + 1)));
  std::vector<double> exact = temperature;

  rondo::Solver solver(MPI_COMM_WORLD, rondo::Rows(last - first, offsets.data(), columns.data(),
                                                   assemble(1).data()));
  for (const double step : {1, 2, 4, 8, 16}) {
    solver.update_values(assemble(step).data());
    const std::vector<double> b = temperature;
    const rondo::Report report = solver.solve(b.data(), temperature.data());
    if (first == 0) std::printf("step of %2g: %s\n", step, to_string(report.status));
    if (!report.converged()) return INFINITY;
    for (double& value : exact) value /= 1 + step * (2 - 2 * std::cos(angle));
  }
  double error = 0;
  for (int i = 0; i < last - first; ++i)
    error = std::fmax(error, std::fabs(temperature[i] - exact[i]));
  return error;
}

}  // namespace

int main(int argc, char** argv) {
  int threads = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
  int rank = 0;
  int ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  double error = INFINITY;
  try {
    error = cool(kCells * rank / ranks, kCells * (rank + 1) / ranks);
  } catch (const rondo::Error& failure) {  // The same on every rank.
    if (rank == 0) std::fprintf(stderr, "%s\n", failure.what());
  }
  MPI_Finalize();
  return error < 1e-6 ? 0 : 1;
}

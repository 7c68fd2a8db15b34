/* The steady temperature of an evenly heated rod, -u'' = 2 with cold ends, through the C API.
 * The differences are exact for its solution, u(i) = i (n + 1 - i). */

#include <math.h>
#include <rondo.h>
#include <stdio.h>

enum { kRowsEach = 50 };

static void check(int code) {
  if (code == RONDO_OK) return;
  fprintf(stderr, "%s\n", rondo_message());
  MPI_Abort(MPI_COMM_WORLD, code);
}

int main(int argc, char** argv) {
  int rank, ranks;
  int threads = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int n = kRowsEach * ranks, first = kRowsEach * rank;

  int offsets[kRowsEach + 1] = {0}, columns[3 * kRowsEach], entries = 0;
  double values[3 * kRowsEach], b[kRowsEach], u[kRowsEach] = {0};
  for (int i = 0; i < kRowsEach; ++i) {
    for (int j = first + i - 1; j <= first + i + 1; ++j) {
      if (j < 0 || j >= n) continue;
      columns[entries] = j;
      values[entries++] = j == first + i ? 2 : -1;
    }
    offsets[i + 1] = entries;
    b[i] = 2;
  }

  rondo_solver* solver;
  double iterations;
  check(rondo_create(MPI_COMM_WORLD, &solver));
  check(rondo_set_option(solver, "rtol", "1e-10"));
  check(rondo_set_matrix(solver, kRowsEach, offsets, sizeof *offsets, columns, sizeof *columns,
                         values, 0));
  check(rondo_solve(solver, b, u));
  check(rondo_report_number(solver, "iterations", &iterations));
  rondo_destroy(solver);

  double error = 0;
  for (int i = 0; i < kRowsEach; ++i)
    error = fmax(error, fabs(u[i] / ((first + i + 1.0) * (n - first - i)) - 1));
  if (rank == 0) printf("%g iterations, error %.1e\n", iterations, error);
  MPI_Finalize();
  return error < 1e-7 ? 0 : 1;
}

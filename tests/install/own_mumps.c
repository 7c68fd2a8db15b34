/* A program with its own MUMPS, Fortran MPI and BLAS, none of which `direct` may call. */

#include <math.h>
#include <rondo.h>
#include <stdlib.h>

void dmumps_c(void) { abort(); }
void dmumps_driver_(void) { abort(); }
void mpi_comm_rank_(void) { abort(); }
void mpi_allreduce_(void) { abort(); }
void dgemm_(void) { abort(); }
void dtrsm_(void) { abort(); }

int main(int argc, char** argv) {
  const int offsets[] = {0, 2, 4}, columns[] = {0, 1, 0, 1};
  const double values[] = {0, 2, 3, 1}, b[] = {4, 5};
  double x[] = {0, 0};
  rondo_solver* solver;
  MPI_Init(&argc, &argv);
  if (rondo_create(MPI_COMM_SELF, &solver) || rondo_set_option(solver, "precond", "direct") ||
      rondo_set_matrix(solver, 2, offsets, sizeof *offsets, columns, sizeof *columns, values, 0) ||
      rondo_solve(solver, b, x))
    return 1;
  rondo_destroy(solver);
  MPI_Finalize();
  return fabs(x[0] - 1) + fabs(x[1] - 2) > 1e-14;
}

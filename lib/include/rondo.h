#ifndef RONDO_H
#define RONDO_H

/* Rondo's C API: see docs/c-api.md.
 *
 * It has no public structs, and options and results go by name, so a later version only adds keys,
 * functions and codes. Take a code that you do not know for a failure.
 *
 * Creating, setting, updating and solving are collective: every rank of the communicator makes the
 * call, and gets the same code and message. Arrays may be on the host or on the rank's GPU, and are
 * the caller's again on return. */

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the functions return. Up to 3, they are the exit statuses of the program `rondo`. */
enum {
  RONDO_OK = 0,
  RONDO_FAILED = 1,        /* A device, the network or another rank failed. */
  RONDO_BAD_INPUT = 2,     /* An array, an option or the call is wrong. */
  RONDO_NOT_CONVERGED = 3, /* x is finite, and the report's "status" says why. */
  RONDO_UNAVAILABLE = 5,   /* An option asks for what this machine lacks. */
  RONDO_OUT_OF_MEMORY = 6
};

typedef struct rondo_solver rondo_solver;

#pragma GCC visibility push(default)

/* As "0.1.0". */
const char* rondo_version(void);

/* Why this thread's last call that returns a code did not return RONDO_OK; else "". */
const char* rondo_message(void);

/* Works on a duplicate of `comm`. After a failure, `*solver` is NULL. */
int rondo_create(MPI_Comm comm, rondo_solver** solver);
/* The same for a Fortran handle, which needs no knowledge of MPI_Comm's type. */
int rondo_create_fortran(int comm, rondo_solver** solver);
/* Not collective. It takes NULL, and may follow MPI_Finalize. */
void rondo_destroy(rondo_solver* solver);

/* A key and a value of the command line, as ("precond", "amg"), or a path of the solver tree, as
 * ("precond.smoother.type", "ilu"). Most may change between solves, and the next solve rebuilds
 * only what they touch. "block-size", "pressure-field", "nullspace", "reproducible" and the keys of
 * the machine come before the first matrix. */
int rondo_set_option(rondo_solver* solver, const char* key, const char* value);

/* This rank's `rows` of each of `count` vectors, one vector after another. They come before the
 * first matrix. A null space is projected out of b and x; a near null space, such as rigid-body
 * modes, is for multigrid to represent. */
int rondo_set_null_space(rondo_solver* solver, int64_t rows, int count, const double* vectors);
int rondo_set_near_null_space(rondo_solver* solver, int64_t rows, int count, const double* vectors);

/* What an application knows of its unknowns: see docs/hints.md. These come before the first matrix
 * too, which checks them.
 *
 * A row's field counts from 0, and is a signed integer of 4 or 8 bytes. */
int rondo_set_fields(rondo_solver* solver, int64_t rows, const void* fields, size_t field_bytes);
/* This rank's next `points` of the mesh, each with its 1 to 3 coordinates together. */
int rondo_set_coordinates(rondo_solver* solver, int64_t points, int dimensions,
                          const double* coordinates);
/* This rank's rows, as for `rondo_set_matrix`. The gradient's columns are the points. */
int rondo_set_gradient(rondo_solver* solver, int64_t rows, const void* offsets, size_t offset_bytes,
                       const void* columns, size_t column_bytes, const double* values, int base);
/* A stand-in for the Schur complement, in the matrix's numbering, and 0 outside the pressure. */
int rondo_set_schur(rondo_solver* solver, int64_t rows, const void* offsets, size_t offset_bytes,
                    const void* columns, size_t column_bytes, const double* values, int base);
int rondo_set_schur_diagonal(rondo_solver* solver, int64_t rows, const double* diagonal);

/* Sets up for a square matrix, of which each rank in turn gives consecutive rows in CSR.
 *
 * `offsets` has `rows` + 1 signed integers of `offset_bytes`, and `columns` has global indices of
 * `column_bytes`; each size is 4 or 8. Both count from `base`, which is 0 or 1. A row's columns may
 * come in any order, and repeated ones are summed.
 *
 * A matrix with the pattern of the last one keeps all that `rondo_update_values` keeps. */
int rondo_set_matrix(rondo_solver* solver, int64_t rows, const void* offsets, size_t offset_bytes,
                     const void* columns, size_t column_bytes, const double* values, int base);

/* New values for the same pattern, in the order of the last `rondo_set_matrix`. */
int rondo_update_values(rondo_solver* solver, const double* values);

/* b and x hold this rank's rows; x is the guess and the result. With the option "transpose", the
 * system is A^T x = b. */
int rondo_solve(rondo_solver* solver, const double* b, double* x);

/* Several right-hand sides at once. In b and in x, this rank's rows of one column lie after those
 * of the column before. The code is RONDO_OK only if all have converged. */
int rondo_solve_together(rondo_solver* solver, int columns, const double* b, double* x);

/* Not collective. Later solves call `progress`, which may be NULL, on the thread that solves: at
 * the start, and then up to every 10 ms. If it returns other than 0 on any rank, the solve ends on
 * all with the status "stopped". It must not communicate, use this solver, or wait for the GPU. */
typedef int (*rondo_progress)(void* context, int64_t iterations, double relative_residual);
int rondo_set_progress(rondo_solver* solver, rondo_progress progress, void* context);

/* z = M^-1 r, for the preconditioner that a solve starts with: one fixed linear map, whatever z
 * held, until there are new values or another solve. r and z may be one array. */
int rondo_apply_preconditioner(rondo_solver* solver, const double* r, double* z);
/* The same for the preconditioner that a transposed solve starts with. */
int rondo_apply_transposed_preconditioner(rondo_solver* solver, const double* r, double* z);

/* The last solve's report, by the keys of the JSON one, as "iterations", "seconds.solve" or
 * "attempts.0.status". Not collective. Texts and arrays last until the solver's next solve, or its
 * end. */
int rondo_report_number(const rondo_solver* solver, const char* key, double* value);
int rondo_report_text(const rondo_solver* solver, const char* key, const char** text);
/* The whole report. */
int rondo_report_json(const rondo_solver* solver, const char** text);
/* Each iteration's relative residual. It needs the option "history". */
int rondo_report_history(const rondo_solver* solver, int64_t* count, const double** residuals);
/* Has those read the report of that column, counted from 0, which is where each solve sets it. */
int rondo_select_report(rondo_solver* solver, int column);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif

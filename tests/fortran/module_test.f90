! Every routine of the module, on the integer handle of a communicator that is not the world. Each
! rank holds two rows of its communicator's matrix, the block [2 -1; -1 2].
program module_test
  use, intrinsic :: iso_c_binding, only: c_loc
  use, intrinsic :: iso_fortran_env, only: int32, int64, real64
  use mpi
  use rondo
  implicit none

  real(real64), parameter :: values(4) = [2, -1, -1, 2], b(2) = [0, 3]
  integer(int32), parameter :: offsets(3) = [1, 3, 5]
  integer(int32) :: columns(4), narrow
  integer(int64) :: wide
  integer :: half, rank, ranks, status
  integer, target :: calls
  real(real64) :: x(2), block(2, 2), number
  real(real64), allocatable :: history(:)
  character(:), allocatable :: text
  character(20) :: padded = 'precond'
  type(rondo_solver) :: solver
  procedure(rondo_progress) :: count_and_stop

  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call MPI_Comm_split(MPI_COMM_WORLD, mod(rank, 2), rank, half, status)
  call MPI_Comm_rank(half, rank, status)
  call MPI_Comm_size(half, ranks, status)
  columns = [1, 2, 1, 2] + 2 * rank
  call expect(scan(rondo_version(), '.') > 1, 'a version')

  call rondo_create(MPI_COMM_NULL, solver, status)
  call expect(status == RONDO_BAD_INPUT, 'no null communicator')
  call create()
  call rondo_set_option(solver, padded, 'jacobi  ', status)
  text = rondo_message()
  call expect(status == RONDO_OK .and. len(text) == 0, 'padding is dropped')
  call rondo_set_option(solver, 'remember', '0', status)
  call rondo_set_option(solver, 'rtoll', '1e-3', status)
  text = rondo_message()
  call expect(status == RONDO_BAD_INPUT .and. index(text, 'mean rtol?') > 0, 'a hint')

  call rondo_set_matrix(solver, 2, offsets, columns, values, status)
  call expect_solution([1, 2], 'narrow indices')
  call rondo_set_matrix(solver, 2, offsets, int(columns, int64), values, status)
  call expect_solution([1, 2], 'wide columns')
  call rondo_set_matrix(solver, 2, int(offsets, int64), columns, values, status)
  call expect_solution([1, 2], 'wide offsets')
  call rondo_set_matrix(solver, 2, offsets - 1_int64, columns - 1_int64, values, status, base=0)
  call expect_solution([1, 2], 'wide indices from 0')
  call rondo_update_values(solver, values / 2, status)
  call expect_solution([2, 4], 'new values')
  call rondo_apply_preconditioner(solver, 2 * b, x, status)
  call expect(status == RONDO_OK .and. maxval(abs(x - 2 * b)) < 1d-15, 'a diagonal of ones')
  call rondo_apply_transposed_preconditioner(solver, b, x, status)
  call expect(status == RONDO_OK .and. maxval(abs(x - b)) < 1d-15, 'its transpose')
  call rondo_set_option(solver, 'method', 'gmres', status)
  call rondo_set_matrix(solver, 2, offsets, columns, values, status)
  call expect_solution([1, 2], 'a new method')
  call rondo_report(solver, 'reused', text, status)
  call expect(text == 'pattern', 'the same pattern')

  call rondo_report(solver, 'rows', narrow, status)
  call rondo_report(solver, 'nonzeros', wide, status)
  call rondo_report(solver, 'seconds.solve', number, status)
  call rondo_report(solver, 'preconditioner', text, status)
  call expect(narrow == 2 * ranks .and. wide == 4 * ranks .and. number > 0, 'the numbers')
  call expect(text == 'jacobi' .and. len(text) == 6, 'a text')
  call rondo_report(solver, 'rows', text, status)
  call expect(status == RONDO_BAD_INPUT .and. len(text) == 0, 'no text for a number')

  call rondo_report_history(solver, history, status)
  call expect(status == RONDO_BAD_INPUT .and. size(history) == 0, 'no history unless asked for')
  call rondo_set_option(solver, 'history', 'true', status)
  block = 0
  call rondo_solve_together(solver, 2, reshape([0 * b, b], [2, 2]), block, status)
  call expect(status == RONDO_OK .and. all(abs(block(:, 2) - [1, 2]) < 1d-7), 'a block')
  call rondo_select_report(solver, 2, status)
  call rondo_report_history(solver, history, status)
  call rondo_report(solver, 'attempts.0.iterations', narrow, status)
  call expect(narrow > 0 .and. size(history) == narrow, 'the second column')
  call expect(history(narrow) < 1d-8, 'its history')
  call rondo_report_json(solver, text, status)
  call expect(index(text, '"status": "converged"') > 0, 'its JSON')

  calls = 0
  call rondo_set_progress(solver, status, count_and_stop, c_loc(calls))
  x = 0
  call rondo_solve(solver, b, x, status)
  call expect(calls == 1, 'a callback')
  call rondo_set_progress(solver, status)
  call expect_solution([1, 2], 'no callback')
  call expect(calls == 1, 'no more calls')

  call rondo_set_option(solver, 'max-iters', '0', status)
  x = 0
  call rondo_solve(solver, b, x, status)
  call expect(status == RONDO_NOT_CONVERGED, 'the limit')

  call create()
  call rondo_set_null_space(solver, 2, 1, reshape([1d0, 1d0], [2, 1]), status)
  call expect(status == RONDO_OK, 'a null space')
  call rondo_set_near_null_space(solver, 1, 1, b, status)
  call rondo_set_matrix(solver, 2, offsets, columns, values, status)
  call expect(index(rondo_message(), '1 rows of the near null space') > 0, 'too few rows')
  call rondo_set_near_null_space(solver, 2, 1, [1d0, 1d0], status)
  call rondo_set_matrix(solver, 2, offsets, columns, [3d0, -3d0, -3d0, 3d0] / 4, status)
  call expect_solution([-1, 1], 'a singular matrix')

  ! The two rows are a node; then they are edges that end at this rank's two points.
  call create()
  call rondo_set_option(solver, 'pressure-field', '1', status)
  call rondo_set_fields(solver, 2, [0_int64, 64_int64], status)
  call expect_refusal('row 2 (counted from 1) has the field 64')
  call rondo_set_fields(solver, 2, [0, 1], status)
  call rondo_set_coordinates(solver, 3, 1, [0d0, 1d0, 2d0], status)
  call expect_refusal('nodes of the fields')
  call rondo_set_coordinates(solver, 1, 3, reshape([0d0, 1d0, 2d0], [3, 1]), status)
  call rondo_set_schur_diagonal(solver, 2, [1d0, 0d0], status)
  call expect_refusal('row 1 (counted from 1) of the Schur complement')
  call rondo_set_schur(solver, 2, int(offsets, int64), columns, [0d0, 0d0, 1d0, 1d0], status)
  call expect_refusal('row 2 (counted from 1) of the Schur complement')
  call rondo_set_schur(solver, 2, offsets - 1, columns - 1_int64, [0d0, 0d0, 0d0, 1d0], status, 0)
  call rondo_set_coordinates(solver, 2, 1, [0d0, 1d0], status)
  call rondo_set_gradient(solver, 2, offsets, columns, [-1d0, 1d0, 1d0, 1d0], status)
  call expect_refusal('row 2 (counted from 1) of the gradient has the entries 1 and 1')
  call rondo_set_gradient(solver, 2, offsets, int(columns, int64), [-1d0, 1d0, 0d0, 1d0], status)
  call rondo_set_matrix(solver, 2, offsets, columns, values, status)
  call expect_solution([1, 2], 'all hints')

  call rondo_destroy(solver)
  call rondo_solve(solver, b, x, status)
  call expect(status == RONDO_BAD_INPUT, 'no solver')
  call MPI_Finalize(status)

contains

  subroutine create()
    call rondo_destroy(solver)
    call rondo_create(half, solver, status)
    call rondo_set_option(solver, 'backend', 'host', status)
    call expect(status == RONDO_OK, 'a solver')
  end subroutine

  subroutine expect_solution(exact, what)
    integer, intent(in) :: exact(2)
    character(*), intent(in) :: what
    call expect(status == RONDO_OK, what)
    x = 0
    call rondo_solve(solver, b, x, status)
    call expect(status == RONDO_OK .and. all(abs(x - exact) < 1d-7), what)
  end subroutine

  subroutine expect_refusal(cause)
    character(*), intent(in) :: cause
    call expect(status == RONDO_OK, cause)
    call rondo_set_matrix(solver, 2, offsets, columns, values, status)
    text = rondo_message()
    call expect(status == RONDO_BAD_INPUT .and. index(text, cause) > 0, cause)
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print '(4a)', 'failed: ', what, ': ', rondo_message()
    error stop 1
  end subroutine

end program

integer(c_int) function count_and_stop(context, iterations, relative_residual) bind(c)
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan
  use, intrinsic :: iso_c_binding
  implicit none
  type(c_ptr), value :: context
  integer(c_int64_t), value :: iterations
  real(c_double), value :: relative_residual
  integer, pointer :: calls
  call c_f_pointer(context, calls)
  if (iterations == 0 .and. ieee_is_nan(relative_residual)) calls = calls + 1
  count_and_stop = 1
end function

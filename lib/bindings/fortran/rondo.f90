! Rondo's Fortran module, over the C API: see docs/c-api.md. Each routine does what the C function
! of its name does, and leaves that function's code in `status`.
module rondo
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_Comm
  implicit none
  private

  public :: rondo_version, rondo_message, rondo_create, rondo_destroy, rondo_set_option
  public :: rondo_set_null_space, rondo_set_near_null_space, rondo_set_matrix
  public :: rondo_set_fields, rondo_set_coordinates, rondo_set_gradient
  public :: rondo_set_schur, rondo_set_schur_diagonal
  public :: rondo_update_values, rondo_solve, rondo_apply_preconditioner, rondo_report
  public :: rondo_solve_together, rondo_apply_transposed_preconditioner, rondo_set_progress
  public :: rondo_progress, rondo_report_json, rondo_report_history, rondo_select_report

  integer, parameter, public :: RONDO_OK = 0, RONDO_FAILED = 1, RONDO_BAD_INPUT = 2, &
    RONDO_NOT_CONVERGED = 3, RONDO_UNAVAILABLE = 5, RONDO_OUT_OF_MEMORY = 6

  type, public :: rondo_solver
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! For the integers of `use mpi` and mpif.h, and the type of `use mpi_f08`.
  interface rondo_create
    module procedure create, create_f08
  end interface

  ! By the bytes of an offset and of a column index.
  interface rondo_set_matrix
    module procedure set_matrix_4_4, set_matrix_4_8, set_matrix_8_4, set_matrix_8_8
  end interface

  interface rondo_set_gradient
    module procedure set_gradient_4_4, set_gradient_4_8, set_gradient_8_4, set_gradient_8_8
  end interface

  interface rondo_set_schur
    module procedure set_schur_4_4, set_schur_4_8, set_schur_8_4, set_schur_8_8
  end interface

  interface rondo_set_fields
    module procedure set_fields_4, set_fields_8
  end interface

  interface rondo_report
    module procedure report_real, report_int32, report_int64, report_text
  end interface

  abstract interface
    ! Other than 0 stops the solve.
    integer(c_int) function rondo_progress(context, iterations, relative_residual) bind(c)
      import
      type(c_ptr), value :: context
      integer(c_int64_t), value :: iterations
      real(c_double), value :: relative_residual
    end function

    integer(c_int) function c_map(solver, r, z) bind(c)
      import
      type(c_ptr), value :: solver
      real(c_double), intent(in) :: r(*)
      real(c_double), intent(inout) :: z(*)
    end function

    integer(c_int) function c_set_vectors(solver, rows, count, vectors) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: rows
      integer(c_int), value :: count
      real(c_double), intent(in) :: vectors(*)
    end function

    integer(c_int) function c_set_rows(solver, rows, offsets, offset_bytes, columns, column_bytes, &
                                       values, base) bind(c)
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: rows
      type(*), intent(in) :: offsets(*), columns(*)
      integer(c_size_t), value :: offset_bytes, column_bytes
      real(c_double), intent(in) :: values(*)
      integer(c_int), value :: base
    end function
  end interface
  procedure(c_set_vectors), bind(c, name='rondo_set_null_space') :: c_set_null_space
  procedure(c_set_vectors), bind(c, name='rondo_set_near_null_space') :: c_set_near_null_space
  procedure(c_set_vectors), bind(c, name='rondo_set_coordinates') :: c_set_coordinates
  procedure(c_set_rows), bind(c, name='rondo_set_matrix') :: c_set_matrix
  procedure(c_set_rows), bind(c, name='rondo_set_gradient') :: c_set_gradient
  procedure(c_set_rows), bind(c, name='rondo_set_schur') :: c_set_schur
  procedure(c_map), bind(c, name='rondo_solve') :: c_solve
  procedure(c_map), bind(c, name='rondo_apply_preconditioner') :: c_apply
  procedure(c_map), bind(c, name='rondo_apply_transposed_preconditioner') :: c_apply_transposed

  interface
    type(c_ptr) function c_version() bind(c, name='rondo_version')
      import
    end function

    type(c_ptr) function c_message() bind(c, name='rondo_message')
      import
    end function

    integer(c_int) function c_create(comm, solver) bind(c, name='rondo_create_fortran')
      import
      integer(c_int), value :: comm
      type(c_ptr), intent(out) :: solver
    end function

    subroutine c_destroy(solver) bind(c, name='rondo_destroy')
      import
      type(c_ptr), value :: solver
    end subroutine

    integer(c_int) function c_set_option(solver, key, text) bind(c, name='rondo_set_option')
      import
      type(c_ptr), value :: solver
      character(kind=c_char), intent(in) :: key(*), text(*)
    end function

    integer(c_int) function c_set_fields(solver, rows, fields, bytes) bind(c, name='rondo_set_fields')
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: rows
      type(*), intent(in) :: fields(*)
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function c_set_diagonal(solver, rows, diagonal) &
      bind(c, name='rondo_set_schur_diagonal')
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), value :: rows
      real(c_double), intent(in) :: diagonal(*)
    end function

    integer(c_int) function c_update_values(solver, values) bind(c, name='rondo_update_values')
      import
      type(c_ptr), value :: solver
      real(c_double), intent(in) :: values(*)
    end function

    integer(c_int) function c_solve_together(solver, columns, b, x) &
      bind(c, name='rondo_solve_together')
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: columns
      real(c_double), intent(in) :: b(*)
      real(c_double), intent(inout) :: x(*)
    end function

    integer(c_int) function c_set_progress(solver, progress, context) &
      bind(c, name='rondo_set_progress')
      import
      type(c_ptr), value :: solver, context
      type(c_funptr), value :: progress
    end function

    integer(c_int) function c_select_report(solver, column) bind(c, name='rondo_select_report')
      import
      type(c_ptr), value :: solver
      integer(c_int), value :: column
    end function

    integer(c_int) function c_report_json(solver, text) bind(c, name='rondo_report_json')
      import
      type(c_ptr), value :: solver
      type(c_ptr), intent(inout) :: text
    end function

    integer(c_int) function c_report_history(solver, count, residuals) &
      bind(c, name='rondo_report_history')
      import
      type(c_ptr), value :: solver
      integer(c_int64_t), intent(inout) :: count
      type(c_ptr), intent(inout) :: residuals
    end function

    integer(c_int) function c_report_number(solver, key, number) bind(c, name='rondo_report_number')
      import
      type(c_ptr), value :: solver
      character(kind=c_char), intent(in) :: key(*)
      real(c_double), intent(inout) :: number
    end function

    integer(c_int) function c_report_text(solver, key, text) bind(c, name='rondo_report_text')
      import
      type(c_ptr), value :: solver
      character(kind=c_char), intent(in) :: key(*)
      type(c_ptr), intent(inout) :: text
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  function to_c(text)
    character(*), intent(in) :: text
    character(len_trim(adjustl(text)) + 1, c_char) :: to_c
    to_c = trim(adjustl(text)) // c_null_char
  end function

  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [c_strlen(address)])
    allocate (character(size(letters)) :: text)
    if (size(letters) > 0) text = transfer(letters, text)
  end function

  function rondo_version() result(text)
    character(:), allocatable :: text
    text = from_c(c_version())
  end function

  function rondo_message() result(text)
    character(:), allocatable :: text
    text = from_c(c_message())
  end function

  subroutine create(comm, solver, status)
    integer, intent(in) :: comm
    type(rondo_solver), intent(out) :: solver
    integer, intent(out) :: status
    status = c_create(int(comm, c_int), solver%handle)
  end subroutine

  subroutine create_f08(comm, solver, status)
    type(MPI_Comm), intent(in) :: comm
    type(rondo_solver), intent(out) :: solver
    integer, intent(out) :: status
    call create(comm%MPI_VAL, solver, status)
  end subroutine

  subroutine rondo_destroy(solver)
    type(rondo_solver), intent(inout) :: solver
    call c_destroy(solver%handle)
    solver%handle = c_null_ptr
  end subroutine

  subroutine rondo_set_option(solver, key, value, status)
    type(rondo_solver), intent(in) :: solver
    character(*), intent(in) :: key, value
    integer, intent(out) :: status
    status = c_set_option(solver%handle, to_c(key), to_c(value))
  end subroutine

  subroutine rondo_set_null_space(solver, rows, count, vectors, status)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows, count
    real(c_double), intent(in) :: vectors(*)
    integer, intent(out) :: status
    status = c_set_null_space(solver%handle, int(rows, c_int64_t), int(count, c_int), vectors)
  end subroutine

  subroutine rondo_set_near_null_space(solver, rows, count, vectors, status)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows, count
    real(c_double), intent(in) :: vectors(*)
    integer, intent(out) :: status
    status = c_set_near_null_space(solver%handle, int(rows, c_int64_t), int(count, c_int), vectors)
  end subroutine

  subroutine set_fields_4(solver, rows, fields, status)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int32_t), intent(in) :: fields(*)
    integer, intent(out) :: status
    status = c_set_fields(solver%handle, int(rows, c_int64_t), fields, 4_c_size_t)
  end subroutine

  subroutine set_fields_8(solver, rows, fields, status)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int64_t), intent(in) :: fields(*)
    integer, intent(out) :: status
    status = c_set_fields(solver%handle, int(rows, c_int64_t), fields, 8_c_size_t)
  end subroutine

  subroutine rondo_set_coordinates(solver, points, dimensions, coordinates, status)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: points, dimensions
    real(c_double), intent(in) :: coordinates(*)
    integer, intent(out) :: status
    status = c_set_coordinates(solver%handle, int(points, c_int64_t), int(dimensions, c_int), &
                               coordinates)
  end subroutine

  subroutine rondo_set_schur_diagonal(solver, rows, diagonal, status)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    real(c_double), intent(in) :: diagonal(*)
    integer, intent(out) :: status
    status = c_set_diagonal(solver%handle, int(rows, c_int64_t), diagonal)
  end subroutine

  ! Indices count from 1, unless `base` is 0.
  integer function set_rows(c_set, solver, rows, offsets, offset_bytes, columns, column_bytes, &
                            values, base) result(status)
    procedure(c_set_rows) :: c_set
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows, offset_bytes, column_bytes
    type(*), intent(in) :: offsets(*), columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(in), optional :: base
    integer(c_int) :: first
    first = 1
    if (present(base)) first = int(base, c_int)
    status = c_set(solver%handle, int(rows, c_int64_t), offsets, int(offset_bytes, c_size_t), &
                   columns, int(column_bytes, c_size_t), values, first)
  end function

  subroutine set_matrix_4_4(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int32_t), intent(in) :: offsets(*)
    integer(c_int32_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_matrix, solver, rows, offsets, 4, columns, 4, values, base)
  end subroutine

  subroutine set_matrix_4_8(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int32_t), intent(in) :: offsets(*)
    integer(c_int64_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_matrix, solver, rows, offsets, 4, columns, 8, values, base)
  end subroutine

  subroutine set_matrix_8_4(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int64_t), intent(in) :: offsets(*)
    integer(c_int32_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_matrix, solver, rows, offsets, 8, columns, 4, values, base)
  end subroutine

  subroutine set_matrix_8_8(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int64_t), intent(in) :: offsets(*)
    integer(c_int64_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_matrix, solver, rows, offsets, 8, columns, 8, values, base)
  end subroutine

  subroutine set_gradient_4_4(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int32_t), intent(in) :: offsets(*)
    integer(c_int32_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_gradient, solver, rows, offsets, 4, columns, 4, values, base)
  end subroutine

  subroutine set_gradient_4_8(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int32_t), intent(in) :: offsets(*)
    integer(c_int64_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_gradient, solver, rows, offsets, 4, columns, 8, values, base)
  end subroutine

  subroutine set_gradient_8_4(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int64_t), intent(in) :: offsets(*)
    integer(c_int32_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_gradient, solver, rows, offsets, 8, columns, 4, values, base)
  end subroutine

  subroutine set_gradient_8_8(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int64_t), intent(in) :: offsets(*)
    integer(c_int64_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_gradient, solver, rows, offsets, 8, columns, 8, values, base)
  end subroutine

  subroutine set_schur_4_4(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int32_t), intent(in) :: offsets(*)
    integer(c_int32_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_schur, solver, rows, offsets, 4, columns, 4, values, base)
  end subroutine

  subroutine set_schur_4_8(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int32_t), intent(in) :: offsets(*)
    integer(c_int64_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_schur, solver, rows, offsets, 4, columns, 8, values, base)
  end subroutine

  subroutine set_schur_8_4(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int64_t), intent(in) :: offsets(*)
    integer(c_int32_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_schur, solver, rows, offsets, 8, columns, 4, values, base)
  end subroutine

  subroutine set_schur_8_8(solver, rows, offsets, columns, values, status, base)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: rows
    integer(c_int64_t), intent(in) :: offsets(*)
    integer(c_int64_t), intent(in) :: columns(*)
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    integer, intent(in), optional :: base
    status = set_rows(c_set_schur, solver, rows, offsets, 8, columns, 8, values, base)
  end subroutine

  subroutine rondo_update_values(solver, values, status)
    type(rondo_solver), intent(in) :: solver
    real(c_double), intent(in) :: values(*)
    integer, intent(out) :: status
    status = c_update_values(solver%handle, values)
  end subroutine

  subroutine rondo_solve(solver, b, x, status)
    type(rondo_solver), intent(in) :: solver
    real(c_double), intent(in) :: b(*)
    real(c_double), intent(inout) :: x(*)
    integer, intent(out) :: status
    status = c_solve(solver%handle, b, x)
  end subroutine

  subroutine rondo_apply_preconditioner(solver, r, z, status)
    type(rondo_solver), intent(in) :: solver
    real(c_double), intent(in) :: r(*)
    real(c_double), intent(inout) :: z(*)
    integer, intent(out) :: status
    status = c_apply(solver%handle, r, z)
  end subroutine

  subroutine rondo_apply_transposed_preconditioner(solver, r, z, status)
    type(rondo_solver), intent(in) :: solver
    real(c_double), intent(in) :: r(*)
    real(c_double), intent(inout) :: z(*)
    integer, intent(out) :: status
    status = c_apply_transposed(solver%handle, r, z)
  end subroutine

  subroutine rondo_solve_together(solver, columns, b, x, status)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: columns
    real(c_double), intent(in) :: b(*)
    real(c_double), intent(inout) :: x(*)
    integer, intent(out) :: status
    status = c_solve_together(solver%handle, int(columns, c_int), b, x)
  end subroutine

  ! Without `progress`, there is none any more.
  subroutine rondo_set_progress(solver, status, progress, context)
    type(rondo_solver), intent(in) :: solver
    integer, intent(out) :: status
    procedure(rondo_progress), optional :: progress
    type(c_ptr), intent(in), optional :: context
    type(c_funptr) :: callback
    type(c_ptr) :: address
    callback = c_null_funptr
    address = c_null_ptr
    if (present(progress)) callback = c_funloc(progress)
    if (present(context)) address = context
    status = c_set_progress(solver%handle, callback, address)
  end subroutine

  ! Columns count from 1.
  subroutine rondo_select_report(solver, column, status)
    type(rondo_solver), intent(in) :: solver
    integer, intent(in) :: column
    integer, intent(out) :: status
    status = c_select_report(solver%handle, int(column - 1, c_int))
  end subroutine

  subroutine rondo_report_json(solver, text, status)
    type(rondo_solver), intent(in) :: solver
    character(:), allocatable, intent(out) :: text
    integer, intent(out) :: status
    type(c_ptr) :: address
    address = c_null_ptr
    status = c_report_json(solver%handle, address)
    text = ''
    if (status == RONDO_OK) text = from_c(address)
  end subroutine

  subroutine rondo_report_history(solver, residuals, status)
    type(rondo_solver), intent(in) :: solver
    real(c_double), allocatable, intent(out) :: residuals(:)
    integer, intent(out) :: status
    real(c_double), pointer :: held(:)
    integer(c_int64_t) :: count
    type(c_ptr) :: address
    count = 0
    address = c_null_ptr
    status = c_report_history(solver%handle, count, address)
    allocate (residuals(count))
    if (count == 0) return
    call c_f_pointer(address, held, [count])
    residuals(:) = held
  end subroutine

  subroutine report_real(solver, key, value, status)
    type(rondo_solver), intent(in) :: solver
    character(*), intent(in) :: key
    real(c_double), intent(out) :: value
    integer, intent(out) :: status
    value = 0
    status = c_report_number(solver%handle, to_c(key), value)
  end subroutine

  ! An integer gets the nearest value that it can hold.
  subroutine report_int32(solver, key, value, status)
    type(rondo_solver), intent(in) :: solver
    character(*), intent(in) :: key
    integer(c_int32_t), intent(out) :: value
    integer, intent(out) :: status
    real(c_double) :: number
    call report_real(solver, key, number, status)
    value = nint(min(number, real(huge(value), c_double)), c_int32_t)
  end subroutine

  subroutine report_int64(solver, key, value, status)
    type(rondo_solver), intent(in) :: solver
    character(*), intent(in) :: key
    integer(c_int64_t), intent(out) :: value
    integer, intent(out) :: status
    real(c_double) :: number
    call report_real(solver, key, number, status)
    value = nint(number, c_int64_t)
  end subroutine

  subroutine report_text(solver, key, value, status)
    type(rondo_solver), intent(in) :: solver
    character(*), intent(in) :: key
    character(:), allocatable, intent(out) :: value
    integer, intent(out) :: status
    type(c_ptr) :: address
    address = c_null_ptr
    status = c_report_text(solver%handle, to_c(key), address)
    value = ''
    if (status == RONDO_OK) value = from_c(address)
  end subroutine

end module

! Shallow water across MPI ranks. Each rank owns one tile of channel.esm, exchanges halos with its neighbours, and calls
! the library for the rates. Rank 0 writes the bits of the final state to the file that the first argument names.
program host
  use, intrinsic :: iso_c_binding
  use mpi_f08
  use channel
  implicit none

  ! The library is built with `--halo 1`, so h, u and v are alike, and the state is one array of three fields.
  integer, parameter :: fields = 3, steps = 300
  real(c_double), parameter :: dt = 0.02d0
  type(MPI_Comm) :: grid
  type(c_ptr) :: model = c_null_ptr
  integer(c_int64_t) :: length(channel_CUTS), first(channel_CUTS), owned(channel_CUTS)
  real(c_double), allocatable :: state(:, :, :), trial(:, :, :), rate(:, :, :)
  integer :: nx, ny, step, stage

  call MPI_Init()
  call decompose()
  model = channel_create()
  if (.not. c_associated(model)) call check(channel_INVALID)
  call check(channel_set_tile(model, first, owned))

  ! The library writes owned cells only, so the halo of `rate` stays zero.
  allocate (state(0:nx + 1, 0:ny + 1, fields), trial(0:nx + 1, 0:ny + 1, fields), rate(0:nx + 1, 0:ny + 1, fields), &
            source=0d0)
  if (size(state) /= channel_state_length(model)) error stop "the library was not built with --halo 1"
  call check(channel_initial_state(model, state))

  ! A Runge-Kutta method of three stages.
  do step = 1, steps
    trial = state
    do stage = 3, 1, -1
      call exchange(trial)
      call check(channel_rhs(model, (step - 1) * dt, trial, rate))
      trial = state + dt / stage * rate
    end do
    state = trial
  end do

  call write_result()
  call channel_destroy(model)
  call MPI_Finalize()

contains

  ! Lays the ranks out on a grid, and gives this one its share of each axis.
  subroutine decompose()
    integer(c_int) :: periodic(channel_CUTS)
    integer :: ranks, rank, parts(2), place(2)

    call check(channel_domain(length, periodic))
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    parts = 0
    call MPI_Dims_create(ranks, 2, parts)
    call MPI_Cart_create(MPI_COMM_WORLD, 2, parts, periodic /= 0, .false., grid)
    call MPI_Comm_rank(grid, rank)
    call MPI_Cart_coords(grid, rank, 2, place)
    first = length * place / parts
    owned = length * (place + 1) / parts - first
    nx = int(owned(1))
    ny = int(owned(2))
  end subroutine

  ! Fills the halo. The rows go after the columns and take them along, which fills the corners too. Nothing arrives from
  ! beyond a wall, and the library never uses what lies there.
  subroutine exchange(a)
    real(c_double), intent(inout) :: a(0:, 0:, :)
    integer :: low, high

    call MPI_Cart_shift(grid, 0, 1, low, high)
    call pass(a(nx, :, :), high, a(0, :, :), low)
    call pass(a(1, :, :), low, a(nx + 1, :, :), high)
    call MPI_Cart_shift(grid, 1, 1, low, high)
    call pass(a(:, ny, :), high, a(:, 0, :), low)
    call pass(a(:, 1, :), low, a(:, ny + 1, :), high)
  end subroutine

  subroutine pass(edge, to, halo, from)
    real(c_double), intent(in) :: edge(:, :)
    real(c_double), intent(inout) :: halo(:, :)
    integer, intent(in) :: to, from
    real(c_double) :: cells(size(edge, 1), size(edge, 2))

    cells = edge
    call MPI_Sendrecv_replace(cells, size(cells), MPI_DOUBLE_PRECISION, to, 0, from, 0, grid, MPI_STATUS_IGNORE)
    if (from /= MPI_PROC_NULL) halo = cells
  end subroutine

  ! Joins the tiles by their bits, since a sum would turn -0 into +0.
  subroutine write_result()
    integer(c_int64_t), allocatable :: mine(:, :, :), whole(:, :, :)
    real(c_double), allocatable :: depth(:)
    character(4096) :: path
    integer :: rank, unit

    allocate (mine(length(1), length(2), fields), whole(length(1), length(2), fields), source=0_c_int64_t)
    mine(first(1) + 1:first(1) + nx, first(2) + 1:first(2) + ny, :) = &
      reshape(transfer(state(1:nx, 1:ny, :), mine), [nx, ny, fields])
    call MPI_Reduce(mine, whole, size(mine), MPI_INTEGER8, MPI_BOR, 0, grid)
    call MPI_Comm_rank(grid, rank)
    if (rank /= 0) return

    allocate (depth, source=transfer(whole(:, :, 1), [0d0]))
    print "(a, f12.4, a, f8.4, a, f8.4)", "volume", sum(depth), ", depth from", minval(depth), " to", maxval(depth)
    if (.not. (minval(depth) > 9 .and. maxval(depth) < 10.5)) error stop "the bump has not spread out"
    call get_command_argument(1, path)
    open (newunit=unit, file=path, access="stream", status="replace")
    write (unit) whole
    close (unit)
  end subroutine

  subroutine check(status)
    integer(c_int), intent(in) :: status

    if (status == channel_OK) return
    print "(a)", channel_error(model)
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine
end program

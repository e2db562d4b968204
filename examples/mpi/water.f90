! Shallow water across MPI ranks. Each rank owns one tile of channel.esm, exchanges halos with its neighbours, and calls
! the library for the rates.
program water
  use, intrinsic :: iso_c_binding
  use mpi_f08
  use tiling
  use channel
  implicit none

  ! The library is built with `--halo 1`, so h, u and v are alike, and the state is one array of three fields.
  integer, parameter :: fields = 3, steps = 300
  real(c_double), parameter :: dt = 0.02d0
  type(tile) :: mine
  type(c_ptr) :: model = c_null_ptr
  integer(c_int64_t) :: length(channel_CUTS), nx, ny
  integer(c_int) :: periodic(channel_CUTS)
  real(c_double), allocatable :: state(:, :, :), trial(:, :, :), rate(:, :, :)
  integer :: step, stage

  call MPI_Init()
  call check(channel_domain(length, periodic))
  mine = decomposed(length, periodic)
  nx = mine%owned(1)
  ny = mine%owned(2)
  model = channel_create()
  if (.not. c_associated(model)) call check(channel_INVALID)
  call check(channel_set_tile(model, mine%first, mine%owned))

  ! The library writes owned cells only, so the halo of `rate` stays zero.
  allocate (state(0:nx + 1, 0:ny + 1, fields), trial(0:nx + 1, 0:ny + 1, fields), rate(0:nx + 1, 0:ny + 1, fields), &
            source=0d0)
  if (size(state) /= channel_state_length(model)) call fail("the library was not built with --halo 1")
  call check(channel_initial_state(model, state))

  ! A Runge-Kutta method of three stages.
  do step = 1, steps
    trial = state
    do stage = 3, 1, -1
      call exchange(mine, trial)
      call check(channel_rhs(model, (step - 1) * dt, trial, rate))
      trial = state + dt / stage * rate
    end do
    state = trial
  end do

  call report(gathered(mine, state(1:nx, 1:ny, :)))
  call channel_destroy(model)
  call MPI_Finalize()

contains

  subroutine report(whole)
    real(c_double), intent(in) :: whole(:, :, :)

    if (.not. mine%is_root) return
    associate (depth => whole(:, :, 1))
      print "(a, f12.4, a, f8.4, a, f8.4)", "volume", sum(depth), ", depth from", minval(depth), " to", maxval(depth)
      if (.not. (minval(depth) > 9 .and. maxval(depth) < 10.5)) call fail("the bump has not spread out")
    end associate
    call write_result(whole)
  end subroutine

  subroutine check(status)
    integer(c_int), intent(in) :: status

    if (status /= channel_OK) call fail(channel_error(model))
  end subroutine
end program

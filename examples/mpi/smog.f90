! A day of transport and stiff chemistry across MPI ranks, with Strang's splitting. Both libraries are built from city.esm:
! `transport` gives the rates on one tile, and `chemistry` integrates that tile's cells, one in each lane of a vector.
program smog
  use, intrinsic :: iso_c_binding
  use mpi_f08
  use tiling
  use transport
  use chemistry
  implicit none

  integer, parameter :: steps = 144
  real(c_double), parameter :: dt = 600
  ! The nitrogen that the city adds in each second, summed over its nine cells.
  real(c_double), parameter :: exhaust = 9 * 0.001d0
  type(tile) :: mine
  type(c_ptr) :: winds = c_null_ptr, reactions = c_null_ptr
  integer(c_int64_t) :: nx, ny, nz
  ! Both libraries lay out the species in one order, so the third axis is the level and then the species.
  real(c_double), allocatable :: state(:, :, :), trial(:, :, :), rate(:, :, :), cells(:, :, :)
  integer :: step

  call MPI_Init()
  call start_transport()
  call start_chemistry()

  do step = 0, steps - 1
    call move(step * dt, dt / 2)
    ! Chemistry needs no halo and no message. Each cell takes its own steps, so its bits do not depend on its tile.
    cells = state(1:nx, 1:ny, :)
    if (chemistry_integrate(reactions, step * dt, (step + 1) * dt, cells) /= chemistry_OK) &
      call fail(chemistry_error(reactions))
    state(1:nx, 1:ny, :) = cells
    call move((step + 0.5d0) * dt, dt / 2)
  end do

  call report(gathered(mine, state(1:nx, 1:ny, :)))
  call chemistry_destroy(reactions)
  call transport_destroy(winds)
  call MPI_Finalize()

contains

  subroutine start_transport()
    integer(c_int64_t) :: length(transport_CUTS), layers
    integer(c_int) :: periodic(transport_CUTS)
    type(transport_variable), pointer :: ozone

    call check(transport_domain(length, periodic))
    mine = decomposed(length, periodic)
    nx = mine%owned(1)
    ny = mine%owned(2)
    winds = transport_create()
    if (.not. c_associated(winds)) call check(transport_INVALID)
    call check(transport_set_tile(winds, mine%first, mine%owned))

    ! The library is built with `--halo 1`. It writes owned cells only, so the halo of `rate` stays zero.
    ozone => transport_find_variable(winds, "O3")
    nz = ozone%count / ((nx + 2) * (ny + 2))
    layers = transport_state_length(winds) / ((nx + 2) * (ny + 2))
    allocate (state(0:nx + 1, 0:ny + 1, layers), trial(0:nx + 1, 0:ny + 1, layers), rate(0:nx + 1, 0:ny + 1, layers), &
              source=0d0)
    call check(transport_initial_state(winds, state))
  end subroutine

  subroutine start_chemistry()
    reactions = chemistry_create()
    if (.not. c_associated(reactions)) call fail(chemistry_error(reactions))
    if (chemistry_set_cells(reactions, nx * ny * nz) /= chemistry_OK) call fail(chemistry_error(reactions))
    if (chemistry_set_tolerances(reactions, 1d-3, 1d-9) /= chemistry_OK) call fail(chemistry_error(reactions))
  end subroutine

  ! One step of Heun's method, which keeps amounts positive while no cell loses all of its air in a step.
  subroutine move(t, duration)
    real(c_double), intent(in) :: t, duration

    call exchange(mine, state)
    call check(transport_rhs(winds, t, state, rate))
    trial = state + duration * rate
    call exchange(mine, trial)
    call check(transport_rhs(winds, t + duration, trial, rate))
    state = (state + trial + duration * rate) / 2
  end subroutine

  ! All levels of one species.
  function amounts(whole, species)
    real(c_double), intent(in) :: whole(:, :, :)
    character(*), intent(in) :: species
    real(c_double) :: amounts(size(whole, 1), size(whole, 2), nz)
    type(transport_variable), pointer :: variable

    variable => transport_find_variable(winds, species)
    associate (below => variable%offset / variable%count * nz)
      amounts = whole(:, :, below + 1:below + nz)
    end associate
  end function

  subroutine report(whole)
    real(c_double), intent(in) :: whole(:, :, :)
    real(c_double) :: nitrogen, ozone

    if (.not. mine%is_root) return
    nitrogen = sum(amounts(whole, "NO") + amounts(whole, "NO2") + amounts(whole, "HNO3"))
    ozone = maxval(amounts(whole, "O3"))
    print "(a, f10.4, a, f8.3, a)", "nitrogen", nitrogen, ", most ozone", ozone, " ppb"
    ! Each cell starts with 1 ppb of NO2.
    if (.not. abs(nitrogen / (product(mine%length) * nz + exhaust * steps * dt) - 1) < 1d-10) call fail("nitrogen was lost")
    if (.not. minval(whole) >= -1d-9) call fail("a species is negative")
    ! `esmc run city.esm`, which splits nothing, ends with this much.
    if (.not. abs(ozone / 43.4226d0 - 1) < 1d-3) call fail("the ozone is wrong")
    call write_result(whole)
  end subroutine

  subroutine check(status)
    integer(c_int), intent(in) :: status

    if (status /= transport_OK) call fail(transport_error(winds))
  end subroutine
end program

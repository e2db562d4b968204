! A day of air that circles a line of latitude and passes one city. The host moves it, and the library does the chemistry.
program circle
  use, intrinsic :: iso_c_binding
  use air
  implicit none
  integer(c_size_t), parameter :: cells = 720, city = 100
  integer, parameter :: steps = 72
  real(c_double), parameter :: dt = 1200, pi = acos(-1d0), courant = 0.4d0, exhaust = 2
  type(c_ptr) :: chemistry
  real(c_double), allocatable :: c(:, :)
  real(c_double) :: nitrogen
  integer(c_int64_t) :: tried(cells), all_tried
  integer :: step, no, no2, o3, voc

  chemistry = air_create()
  if (.not. c_associated(chemistry)) error stop air_error(chemistry)
  call check(air_set_cells(chemistry, cells))
  call check(air_set_tolerances(chemistry, 1d-3, 1d-9))

  ! The cell is the first index, and each species is a column.
  allocate (c(cells, air_state_length(chemistry)/cells))
  call check(air_initial_state(chemistry, c))
  no = column("NO")
  no2 = column("NO2")
  o3 = column("O3")
  voc = column("VOC")
  nitrogen = sum(c(:, [no, no2]))

  all_tried = 0
  do step = 0, steps - 1
    call transport(dt/2)
    call set_weather((step + 0.5d0)*dt)
    call check(air_integrate(chemistry, step*dt, (step + 1)*dt, c))
    call transport(dt/2)
    call check(air_step_counts(chemistry, tried))
    all_tried = all_tried + sum(tried)
  end do

  print '("most ozone: ", f6.2, " ppb, ", i0, " cells from the city")', maxval(c(:, o3)), maxloc(c(:, o3)) - city
  print '("steps for each cell and call: ", f4.1)', real(all_tried)/(cells*steps)
  if (.not. abs(sum(c(:, [no, no2]))/(nitrogen + steps*exhaust) - 1) < 1d-11) error stop "nitrogen was lost"
  if (.not. minval(c) >= -1d-9) error stop "a species is negative"
  if (.not. maxval(c(:, o3)) > 31) error stop "the sun made no ozone"
  call air_destroy(chemistry)

contains

  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status /= air_OK) error stop air_error(chemistry)
  end subroutine

  integer function column(species)
    character(*), intent(in) :: species
    type(air_variable), pointer :: variable
    variable => air_find_variable(chemistry, species)
    column = int(variable%offset/cells) + 1
  end function

  ! Upwind advection to the east, and the city's exhaust.
  subroutine transport(duration)
    real(c_double), intent(in) :: duration
    c = c + courant*(duration/dt)*(cshift(c, -1, dim=1) - c)
    c(city, [no, voc]) = c(city, [no, voc]) + exhaust*duration/dt
  end subroutine

  subroutine set_weather(t)
    real(c_double), intent(in) :: t
    real(c_double) :: height(cells)
    integer(c_size_t) :: cell
    height = [(-cos(2*pi*(t/86400 + real(cell, c_double)/cells)), cell=1, cells)]
    call check(air_set_input(chemistry, "sun", max(height, 0d0), cells))
    call check(air_set_input(chemistry, "T", 288 + 6*height, cells))
  end subroutine
end program

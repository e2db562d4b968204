! Steps a river's transport and its decay in turn, from two libraries of one document, on the host's OpenMP threads.
module openmp_loop
  use, intrinsic :: iso_c_binding
  implicit none
  integer :: loops = 0

  abstract interface
    subroutine model_task(data, index) bind(c)
      import
      type(c_ptr), value :: data
      integer(c_int), value :: index
    end subroutine
  end interface

contains

  subroutine parallel_for(context, count, task, data) bind(c)
    type(c_ptr), value :: context, data
    integer(c_int), value :: count
    type(c_funptr), value :: task
    procedure(model_task), pointer :: run
    integer(c_int) :: index
    call c_f_procpointer(task, run)
    loops = loops + 1
    !$omp parallel do
    do index = 0, count - 1
      call run(data, index)
    end do
  end subroutine
end module

program splitting
  use, intrinsic :: iso_c_binding
  use omp_lib, only: omp_get_max_threads
  use openmp_loop
  use transport
  use decay
  implicit none
  real(c_double), parameter :: dt = 200, rate = 1d-4
  integer, parameter :: steps = 50
  type(c_ptr) :: carrier, decayer
  type(transport_variable), pointer :: tracer
  real(c_double), allocatable :: c(:), dc(:)
  integer :: step

  carrier = transport_create()
  decayer = decay_create()
  if (transport_set_parallel_for(carrier, omp_get_max_threads(), c_funloc(parallel_for), c_null_ptr) /= 0) &
    error stop transport_error(carrier)
  if (decay_set_input(decayer, "Decay.rate", [rate], 1_c_size_t) /= 0) error stop decay_error(decayer)

  allocate (c(transport_state_count()), dc(transport_state_count()))
  if (transport_initial_state(carrier, c) /= 0) error stop transport_error(carrier)
  do step = 0, steps - 1
    if (transport_rhs(carrier, step*dt, c, dc) /= 0) error stop transport_error(carrier)
    c = c + dt*dc
    if (decay_rhs(decayer, step*dt, c, dc) /= 0) error stop decay_error(decayer)
    c = c + dt*dc
  end do

  ! A step moves the water by exactly one reach, so the front has decayed once for each step.
  tracer => transport_find_variable(carrier, "c")
  print '(a, " at the front: ", f8.6, 1x, a)', transport_string(tracer%name), c(steps), transport_string(tracer%units)
  print '(i0, " parallel loops on ", i0, " threads")', loops, omp_get_max_threads()
  if (.not. abs(c(steps) - (1 - rate*dt)**steps) + abs(c(steps + 1)) < 1d-12) error stop "the front is wrong"
  if (omp_get_max_threads() > 1 .and. loops < steps) error stop "the host's threads were not used"
  call transport_destroy(carrier)
  call decay_destroy(decayer)
end program

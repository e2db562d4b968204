! Calls probe.esm through its module, with strings as Fortran has them.
program host
  use, intrinsic :: iso_c_binding
  use probe
  implicit none
  type(c_ptr) :: model
  type(probe_variable), pointer :: variable
  character(20) :: padded = "M.wind"
  real(c_double) :: u(4), du(4)

  model = probe_create()
  if (probe_initial_state(model, u) /= probe_OK) error stop 1
  if (probe_set_input(model, "gust", [1d0], 1_c_size_t) /= probe_INVALID) error stop 2
  print '(a)', probe_error(model)
  if (probe_set_input(model, padded, [1d0], 1_c_size_t) /= probe_OK) error stop 3
  if (probe_rhs(model, 0d0, u, du) /= probe_OK) error stop 4
  variable => probe_find_variable(model, "x"//c_null_char)
  print '(a, 1x, i0, 3f5.1)', probe_string(variable%name), variable%count, du(probe_state_offset("x") + 1:)
  if (associated(probe_find_variable(model, "y"))) error stop 5
  call probe_destroy(model)
end program

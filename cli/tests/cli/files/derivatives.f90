! Calls the derivatives of pull.esm through the Fortran module.
program derivatives
  use, intrinsic :: iso_c_binding
  use pull
  implicit none
  type(c_ptr) :: model
  real(c_double) :: u(4) = [1, 2, 4, 3], w(4) = 1, gradient(3)
  real(c_double), allocatable :: values(:)
  integer(c_int64_t) :: starts(5), columns(7)

  model = pull_create()
  allocate(values(pull_jacobian_nonzeros(model)))
  if (pull_jacobian_pattern(model, starts, columns) /= pull_OK) error stop
  if (pull_jacobian(model, 5d0, u, values) /= pull_OK) error stop
  if (pull_input_vjp(model, 5d0, u, w, gradient) /= pull_OK) error stop
  print '(7i2, 7f4.1, f5.1)', columns, values, gradient(pull_gradient_offset(model, "M.k") + 1)
  deallocate(values)
  call pull_destroy(model)
end program

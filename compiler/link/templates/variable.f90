  ! The description of a variable. NAME_string reads its name and units.
  type, bind(c), public :: NAME_variable
    type(c_ptr) :: name, units
    integer(c_int) :: kind, rank
    type(c_ptr) :: shape
    integer(c_size_t) :: count
    integer(c_intptr_t) :: offset
  end type

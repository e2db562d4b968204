  ! A copy of a C string.
  function NAME_string(address) result(answer)
    type(c_ptr), value :: address
    character(:), allocatable :: answer
    character(kind=c_char), pointer :: letters(:)
    integer :: k
    intrinsic :: size
    interface
      function strlen(text) bind(c, name="strlen")
        use, intrinsic :: iso_c_binding
        type(c_ptr), value :: text
        integer(c_size_t) :: strlen
      end function
    end interface
    call c_f_pointer(address, letters, [strlen(address)])
    allocate (character(size(letters)) :: answer)
    do k = 1, size(letters)
      answer(k:k) = letters(k)
    end do
  end function

! What both hosts need of MPI: a tile for each rank, the exchange of halos, and the whole domain at the end. An array has
! x and y first, and all its levels and variables along the third axis.
module tiling
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  private
  public :: tile, decomposed, exchange, gathered, write_result, fail

  type tile
    type(MPI_Comm) :: grid
    ! For x and y: the cells of the whole domain, the first that this rank owns, from 0, and how many it owns.
    integer(c_int64_t) :: length(2), first(2), owned(2)
    logical :: is_root
  end type

contains

  ! Lays the ranks out on a grid, and gives this one its share of each axis.
  type(tile) function decomposed(length, periodic) result(mine)
    integer(c_int64_t), intent(in) :: length(2)
    integer(c_int), intent(in) :: periodic(2)
    integer :: ranks, rank, parts(2), place(2)

    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    parts = 0
    call MPI_Dims_create(ranks, 2, parts)
    call MPI_Cart_create(MPI_COMM_WORLD, 2, parts, periodic /= 0, .false., mine%grid)
    call MPI_Comm_rank(mine%grid, rank)
    call MPI_Cart_coords(mine%grid, rank, 2, place)
    mine%length = length
    mine%first = length * place / parts
    mine%owned = length * (place + 1) / parts - mine%first
    mine%is_root = rank == 0
  end function

  ! Fills a halo of one cell. The rows go after the columns and take them along, which fills the corners too. Nothing
  ! arrives from beyond a wall, and the library never uses what lies there.
  subroutine exchange(mine, a)
    type(tile), intent(in) :: mine
    real(c_double), intent(inout) :: a(0:, 0:, :)
    integer :: low, high

    associate (nx => mine%owned(1), ny => mine%owned(2))
      call MPI_Cart_shift(mine%grid, 0, 1, low, high)
      call pass(a(nx, :, :), high, a(0, :, :), low)
      call pass(a(1, :, :), low, a(nx + 1, :, :), high)
      call MPI_Cart_shift(mine%grid, 1, 1, low, high)
      call pass(a(:, ny, :), high, a(:, 0, :), low)
      call pass(a(:, 1, :), low, a(:, ny + 1, :), high)
    end associate

  contains

    subroutine pass(edge, to, halo, from)
      real(c_double), intent(in) :: edge(:, :)
      real(c_double), intent(inout) :: halo(:, :)
      integer, intent(in) :: to, from
      real(c_double) :: cells(size(edge, 1), size(edge, 2))

      cells = edge
      call MPI_Sendrecv_replace(cells, size(cells), MPI_DOUBLE_PRECISION, to, 0, from, 0, mine%grid, MPI_STATUS_IGNORE)
      if (from /= MPI_PROC_NULL) halo = cells
    end subroutine
  end subroutine

  ! The whole domain on the root, from each rank's own cells. They are joined by their bits, since a sum would turn -0
  ! into +0.
  function gathered(mine, own) result(whole)
    type(tile), intent(in) :: mine
    real(c_double), intent(in) :: own(:, :, :)
    real(c_double) :: whole(mine%length(1), mine%length(2), size(own, 3))
    integer(c_int64_t), allocatable :: part(:, :, :), joined(:, :, :)

    allocate (part(size(whole, 1), size(whole, 2), size(own, 3)), source=0_c_int64_t)
    allocate (joined, source=part)
    associate (from => mine%first + 1, to => mine%first + mine%owned)
      part(from(1):to(1), from(2):to(2), :) = reshape(transfer(own, part), shape(own))
    end associate
    call MPI_Reduce(part, joined, size(part), MPI_INTEGER8, MPI_BOR, 0, mine%grid)
    whole = reshape(transfer(joined, whole), shape(whole))
  end function

  ! Writes the bits to the file that the program's first argument names.
  subroutine write_result(whole)
    real(c_double), intent(in) :: whole(:, :, :)
    character(4096) :: path
    integer :: unit

    call get_command_argument(1, path)
    open (newunit=unit, file=path, access="stream", status="replace")
    write (unit) whole
    close (unit)
  end subroutine

  ! Ends every rank.
  subroutine fail(why)
    character(*), intent(in) :: why

    print "(a)", why
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine
end module

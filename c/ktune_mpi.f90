! The collective get for Fortran. It is a module of its own, so that only its users need MPI.
!
!   call ktune_mpi_get(function, kernel, device, comm [, session, stat, errmsg])
!
! The function and the kernel may be a step's. `comm` is an integer, as `use mpi` and mpif.h have
! it, or a type(MPI_Comm). Every rank of it must make the call.
module ktune_mpi
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int8
  use mpi_f08
  use ktune
  implicit none
  private
  public :: ktune_mpi_get

  interface ktune_mpi_get
    module procedure get_kernel, get_kernel_by_integer, get_step, get_step_by_integer
  end interface

  ! ktune_group_t
  type, bind(c) :: c_group
    integer(c_size_t) :: struct_size
    type(c_ptr) :: self
    integer(c_int32_t) :: rank, size
    type(c_funptr) :: start_gather, split, start_broadcast, test
  end type

  type :: exchange
    type(MPI_Comm) :: whole, part
    type(MPI_Request) :: request
    integer :: size
  end type

  abstract interface
    type(c_ptr) function gets_together(session, source, device, group, made) bind(c)
      import :: c_ptr, c_group
      type(c_ptr), value :: session, source, device
      type(c_group), intent(in) :: group
      type(c_ptr), intent(out) :: made
    end function
  end interface
  procedure(gets_together), bind(c, name="ktune_group_get") :: c_group_get
  procedure(gets_together), bind(c, name="ktune_group_get_step") :: c_group_get_step

  interface
    type(c_ptr) function c_error_create(code, message) bind(c, name="ktune_error_create")
      import :: c_ptr, c_int32_t, c_char
      integer(c_int32_t), value :: code
      character(1, c_char), intent(in) :: message(*)
    end function
  end interface

contains

  recursive type(c_ptr) function new_error(code, message)
    integer, intent(in) :: code
    character(*), intent(in) :: message
    new_error = c_error_create(int(code, c_int32_t), message//c_null_char)
  end function

  recursive type(c_ptr) function error_of(status)
    integer, intent(in) :: status
    character(MPI_MAX_ERROR_STRING) :: text
    integer :: length

    error_of = c_null_ptr
    if (status == MPI_SUCCESS) return
    call MPI_Error_string(status, text, length)
    error_of = new_error(ktune_other_error, "MPI failed: "//text(:length))
  end function

  recursive type(c_ptr) function start_gather(self, own, all, bytes) bind(c, name="")
    type(c_ptr), value :: self, own, all
    integer(c_int32_t), value :: bytes
    type(exchange), pointer :: state
    integer(int8), pointer, contiguous, asynchronous :: sent(:), received(:)
    integer :: status

    call c_f_pointer(self, state)
    call c_f_pointer(own, sent, [bytes])
    call c_f_pointer(all, received, [bytes*state%size])
    call MPI_Iallgather(sent, int(bytes), MPI_BYTE, received, int(bytes), MPI_BYTE, state%whole, &
                        state%request, status)
    start_gather = error_of(status)
  end function

  recursive type(c_ptr) function split(self, colour) bind(c, name="")
    type(c_ptr), value :: self
    integer(c_int32_t), value :: colour
    type(exchange), pointer :: state
    integer :: status

    call c_f_pointer(self, state)
    call MPI_Comm_split(state%whole, int(colour), 0, state%part, status)
    split = error_of(status)
  end function

  recursive type(c_ptr) function start_broadcast(self, data, bytes) bind(c, name="")
    type(c_ptr), value :: self, data
    integer(c_int32_t), value :: bytes
    type(exchange), pointer :: state
    integer(int8), pointer, contiguous, asynchronous :: message(:)
    integer :: status

    call c_f_pointer(self, state)
    call c_f_pointer(data, message, [bytes])
    call MPI_Ibcast(message, int(bytes), MPI_BYTE, 0, state%part, state%request, status)
    start_broadcast = error_of(status)
  end function

  recursive type(c_ptr) function test(self, done) bind(c, name="")
    type(c_ptr), value :: self
    integer(c_int32_t), intent(out) :: done
    type(exchange), pointer :: state
    logical :: flag
    integer :: status

    call c_f_pointer(self, state)
    call MPI_Test(state%request, flag, MPI_STATUS_IGNORE, status)
    done = merge(1, 0, flag)
    test = error_of(status)
  end function

  recursive type(c_ptr) function open_group(comm, state, group) result(error)
    type(MPI_Comm), intent(in) :: comm
    type(exchange), intent(out), target :: state
    type(c_group), intent(out) :: group
    logical :: started, ended
    integer :: rank, status

    state = exchange(comm, MPI_COMM_NULL, MPI_REQUEST_NULL, 0)
    call MPI_Initialized(started)
    call MPI_Finalized(ended)
    if (.not. started .or. ended) then
      error = new_error(ktune_input_error, "the collective get needs MPI to be initialised")
    else if (comm == MPI_COMM_NULL) then
      error = new_error(ktune_input_error, "the collective get's ""comm"" is null")
    else
      call MPI_Comm_rank(comm, rank, status)
      if (status == MPI_SUCCESS) call MPI_Comm_size(comm, state%size, status)
      group = c_group(c_sizeof(group), c_loc(state), rank, state%size, c_funloc(start_gather), &
                      c_funloc(split), c_funloc(start_broadcast), c_funloc(test))
      error = error_of(status)
    end if
  end function

  recursive subroutine get_together(get, function, source, device, comm, session, stat, errmsg)
    procedure(gets_together) :: get
    class(ktune_handle), intent(inout) :: function
    class(ktune_handle), intent(in) :: source
    type(ktune_device), intent(in) :: device
    type(MPI_Comm), intent(in) :: comm
    type(ktune_session), intent(in), optional :: session
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(exchange), target :: state
    type(c_group) :: group
    type(c_ptr) :: own_session, error, made

    own_session = c_null_ptr
    if (present(session)) own_session = session%c_handle()
    error = open_group(comm, state, group)
    if (.not. c_associated(error)) &
      error = get(own_session, source%c_handle(), device%c_handle(), group, made)
    if (state%part /= MPI_COMM_NULL) call MPI_Comm_free(state%part)
    if (.not. c_associated(error)) call function%take(made)
    call ktune_report(error, stat, errmsg)
  end subroutine

  recursive subroutine get_kernel(function, kernel, device, comm, session, stat, errmsg)
    type(ktune_function), intent(inout) :: function
    type(ktune_kernel), intent(in) :: kernel
    type(ktune_device), intent(in) :: device
    type(MPI_Comm), intent(in) :: comm
    type(ktune_session), intent(in), optional :: session
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call get_together(c_group_get, function, kernel, device, comm, session, stat, errmsg)
  end subroutine

  recursive subroutine get_kernel_by_integer(function, kernel, device, comm, session, stat, errmsg)
    type(ktune_function), intent(inout) :: function
    type(ktune_kernel), intent(in) :: kernel
    type(ktune_device), intent(in) :: device
    integer, intent(in) :: comm
    type(ktune_session), intent(in), optional :: session
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call get_together(c_group_get, function, kernel, device, MPI_Comm(comm), session, stat, errmsg)
  end subroutine

  recursive subroutine get_step(function, step, device, comm, session, stat, errmsg)
    type(ktune_step_function), intent(inout) :: function
    type(ktune_step), intent(in) :: step
    type(ktune_device), intent(in) :: device
    type(MPI_Comm), intent(in) :: comm
    type(ktune_session), intent(in), optional :: session
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call get_together(c_group_get_step, function, step, device, comm, session, stat, errmsg)
  end subroutine

  recursive subroutine get_step_by_integer(function, step, device, comm, session, stat, errmsg)
    type(ktune_step_function), intent(inout) :: function
    type(ktune_step), intent(in) :: step
    type(ktune_device), intent(in) :: device
    integer, intent(in) :: comm
    type(ktune_session), intent(in), optional :: session
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call get_together(c_group_get_step, function, step, device, MPI_Comm(comm), session, &
                      stat, errmsg)
  end subroutine

end module

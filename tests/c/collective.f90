! The collective get from Fortran, with both kinds of communicator. Each rank prints its result.
program collective
  use mpi, only: integer_world => MPI_COMM_WORLD
  use mpi_f08, only: MPI_Init, MPI_Finalize, MPI_COMM_WORLD, MPI_COMM_NULL
  use ktune
  use ktune_mpi
  implicit none
  type(ktune_device) :: device
  type(ktune_kernel) :: kernel
  type(ktune_step) :: step
  type(ktune_function) :: saxpy(2)
  type(ktune_step_function) :: add_twice(2)
  real :: y(2) = 0
  integer :: i, stat

  call MPI_Init()
  call device%select()
  call kernel%from_file("kernels", "saxpy")
  call step%from_file("kernels", "add_twice")
  call ktune_mpi_get(saxpy(1), kernel, device, integer_world)
  call ktune_mpi_get(saxpy(2), kernel, device, MPI_COMM_WORLD)
  call ktune_mpi_get(add_twice(1), step, device, integer_world)
  call ktune_mpi_get(add_twice(2), step, device, MPI_COMM_WORLD)
  call ktune_mpi_get(saxpy(1), kernel, device, MPI_COMM_NULL, stat=stat)
  do i = 1, 2
    call saxpy(i)%launch(2, 3.0, [1.0, 2.0], y, 2)
    call add_twice(i)%launch([1.0, 2.0], y, 2, names="x, y, n")
  end do
  print "(i0, 1x, i0)", nint(y(2)), stat
  call MPI_Finalize()
end program

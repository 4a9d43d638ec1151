! Launches and tunes a kernel, and then a step of two. Run it in this folder.
module sums_example
  use, intrinsic :: iso_fortran_env, only: int64
  use ktune
  implicit none
  integer, parameter :: n = 1000, count = 64

contains

  subroutine run_saxpy(device)
    type(ktune_device), intent(in) :: device
    type(ktune_kernel) :: kernel
    type(ktune_function) :: saxpy
    type(ktune_plan) :: plan
    real :: x(n), y(n)
    integer :: i

    x = [(i - 1, i = 1, n)]
    y = x
    call kernel%from_file("kernels/sums.cu", "saxpy")
    call saxpy%get(kernel, device)

    call plan%create(saxpy, n)
    ! On copies, and for later runs too.
    if (.not. plan%tuned()) call saxpy%tune(n, 3.0, x, y, n, budget=2)

    call saxpy%launch(n, 3.0, x, y, n)
    print "(a, i0, 2a)", "saxpy: ", nint(y(n)), ", tuned ", &
      trim(merge("before", "now   ", plan%tuned()))
  end subroutine

  subroutine launch_sums(s)
    type(ktune_launches), intent(in) :: s
    type(ktune_argument) :: parts
    integer(int64) :: split, n

    split = s%integer("SPLIT")
    n = s%integer("n")
    parts = s%workspace(split*n, mold=0.0)
    call s%launch("partial", [n, split], s%argument("a"), parts, s%argument("count"), split, n)
    call s%launch("finish", n, parts, s%argument("y"), split, n)
  end subroutine

  subroutine run_sums(device)
    type(ktune_device), intent(in) :: device
    type(ktune_kernel) :: kernels(2)
    type(ktune_step) :: step
    type(ktune_step_function) :: sums
    type(ktune_buffer) :: a
    real :: y(n)
    integer :: i

    ! A buffer stays on the device from one launch to the next.
    call a%create(device, spread([(real(i - 1), i = 1, n)], 2, count))
    y = 0
    call kernels(1)%from_file("kernels/sums.cu", "partial")
    call kernels(2)%from_file("kernels/sums.cu", "finish")
    call step%create("sums", kernels, launch_sums, "a, y, count, n", tune="SPLIT=1,4")
    call sums%get(step, device)
    call sums%tune(a, y, count, n, budget=2)
    call sums%launch(a, y, count, n)
    print "(a, i0)", "sums: ", nint(y(n))
  end subroutine

end module

program main
  use sums_example
  implicit none
  type(ktune_device) :: device

  call device%select()
  call run_saxpy(device)
  call run_sums(device)
end program

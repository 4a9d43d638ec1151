/* The collective get from C. Each rank prints its result and its errors. */
#include <ktune/mpi.h>
#include <stdio.h>

int main(int count, char** words) {
  const float x[2] = {1, 2};
  float y[2] = {0, 0};
  const ktune_arg_t args[] = {ktune_float(3), ktune_named("x", ktune_host(KTUNE_FLOAT, x, 2)),
                              ktune_named("y", ktune_host(KTUNE_FLOAT, y, 2)),
                              ktune_named("n", ktune_int(2))};
  ktune_device_t* device;
  ktune_kernel_t* kernel;
  ktune_step_t* step;
  ktune_function_t *saxpy, *again;
  ktune_step_function_t* add_twice;
  int rank = 0;

  ktune_check(ktune_device_select(NULL, &device));
  ktune_check(ktune_kernel_from_file("kernels", "saxpy", &kernel));
  ktune_check(ktune_step_from_file("kernels", "add_twice", &step));
  ktune_error_t* early = ktune_mpi_get(NULL, kernel, device, MPI_COMM_WORLD, &saxpy);
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ktune_check(ktune_mpi_get(NULL, kernel, device, MPI_COMM_WORLD, &saxpy));
  ktune_check(ktune_mpi_get_step(NULL, step, device, MPI_COMM_WORLD, &add_twice));
  ktune_check(ktune_function_launch(saxpy, KTUNE_RANGE(2), args, 4));
  ktune_check(ktune_step_launch(add_twice, NULL, args + 1, 3));
  /* One rank's mistake must not keep the others waiting. */
  ktune_error_t* wrong =
      ktune_mpi_get(NULL, rank == 1 ? NULL : kernel, device, MPI_COMM_WORLD, &again);
  printf("%d: %.0f %d %s\n", rank, y[1], ktune_error_code(early), ktune_error_message(wrong));

  ktune_release(early), ktune_release(wrong), ktune_release(again), ktune_release(add_twice);
  ktune_release(saxpy), ktune_release(step), ktune_release(kernel), ktune_release(device);
  MPI_Finalize();
  return 0;
}

/* Launches and tunes a kernel, and then a step of two. Run it in this folder. */
#include <ktune/ktune.h>
#include <stdio.h>

enum { N = 1000, COUNT = 64 };

static void run_saxpy(const ktune_device_t* device) {
  static float values[N];
  ktune_kernel_t* kernel;
  ktune_function_t* saxpy;
  ktune_buffer_t *x, *y;
  ktune_plan_t* plan;
  const ktune_plan_facts_t* facts;
  const ktune_tune_options_t options = {.struct_size = sizeof options, .budget = 2};

  for (int i = 0; i < N; ++i) values[i] = (float)i;
  ktune_check(ktune_kernel_from_file("kernels/sums.cu", "saxpy", &kernel));
  ktune_check(ktune_get(NULL, kernel, device, &saxpy));
  ktune_check(ktune_buffer_create(device, KTUNE_FLOAT, N, values, &x));
  ktune_check(ktune_buffer_create(device, KTUNE_FLOAT, N, values, &y));
  const ktune_arg_t args[] = {ktune_float(3), ktune_buffer(x), ktune_buffer(y), ktune_int(N)};

  ktune_check(ktune_function_plan(saxpy, KTUNE_RANGE(N), NULL, &plan));
  ktune_check(ktune_plan_describe(plan, &facts));
  if (!facts->tuned) /* On copies, and for later runs too. */
    ktune_check(ktune_function_tune(saxpy, &options, KTUNE_RANGE(N), args, 4, NULL));

  ktune_check(ktune_function_launch(saxpy, KTUNE_RANGE(N), args, 4));
  ktune_check(ktune_buffer_read(y, 0, N, values));
  printf("saxpy: %.0f, %s\n", values[N - 1], facts->tuned ? "tuned before" : "tuned now");

  ktune_release(plan);
  ktune_release(y);
  ktune_release(x);
  ktune_release(saxpy);
  ktune_release(kernel);
}

static void launch_sums(ktune_launches_t* s, void* data) {
  const int64_t split = ktune_launches_integer(s, "SPLIT");
  const int64_t n = ktune_launches_integer(s, "n");
  const ktune_arg_t parts = *ktune_launches_workspace(s, KTUNE_FLOAT, split * n);
  (void)data;
  ktune_launches_add(
      s, "partial", KTUNE_RANGE(n, split),
      KTUNE_ARGS(*ktune_launches_argument(s, "a"), parts, *ktune_launches_argument(s, "count"),
                 ktune_int(split), ktune_int(n)));
  ktune_launches_add(
      s, "finish", KTUNE_RANGE(n),
      KTUNE_ARGS(parts, *ktune_launches_argument(s, "y"), ktune_int(split), ktune_int(n)));
}

static void run_sums(const ktune_device_t* device) {
  static float a[COUNT * N], y[N];
  ktune_kernel_t* kernels[2];
  ktune_step_t* step;
  ktune_step_function_t* sums;
  const ktune_step_options_t options = {.struct_size = sizeof options,
                                        .name = "sums",
                                        .kernels = kernels,
                                        .kernel_count = 2,
                                        .arguments = "a, y, count, n",
                                        .body = launch_sums,
                                        .tune = "SPLIT=1,4"};
  const ktune_tune_options_t search = {.struct_size = sizeof search, .budget = 2};
  /* Host arrays are copied to the device and back. */
  const ktune_arg_t args[] = {ktune_host(KTUNE_FLOAT, a, COUNT * N), ktune_host(KTUNE_FLOAT, y, N),
                              ktune_int(COUNT), ktune_int(N)};

  for (int i = 0; i < COUNT * N; ++i) a[i] = (float)(i % N);
  ktune_check(ktune_kernel_from_file("kernels/sums.cu", "partial", &kernels[0]));
  ktune_check(ktune_kernel_from_file("kernels/sums.cu", "finish", &kernels[1]));
  ktune_check(ktune_step_create(&options, &step));
  ktune_check(ktune_get_step(NULL, step, device, &sums));
  ktune_check(ktune_step_tune(sums, &search, NULL, args, 4, NULL));
  ktune_check(ktune_step_launch(sums, NULL, args, 4));
  printf("sums: %.0f\n", y[N - 1]);

  ktune_release(sums);
  ktune_release(step);
  ktune_release(kernels[1]);
  ktune_release(kernels[0]);
}

int main(void) {
  ktune_device_t* device;
  ktune_check(ktune_device_select(NULL, &device));
  run_saxpy(device);
  run_sums(device);
  ktune_release(device);
  return 0;
}

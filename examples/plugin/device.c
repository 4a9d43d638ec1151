/* The device, its memory and its modules. All work is done by the time that its call returns, so
 * there is nothing to order or to wait for. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "example.h"

enum { MAX_THREADS = 1024, ALIGNMENT = 128 };

/* A real device's driver has handles to keep here. A ktune_module is what dlopen gives, and a
 * ktune_function what dlsym gives. */
struct ktune_context {
  uint64_t memory_bytes;
};

static uint64_t memory_bytes(void) {
  return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

ktune_error* list_devices(void* user, void (*receive)(void*, const ktune_device_info*)) {
  const char* target = only_target();
  /* A plain function does not see its grid or block, so any limits will do. */
  const ktune_device_info info = {
      .struct_size = sizeof info,
      .name = "One thread of the CPU",
      .vendor = "",
      .driver = "dlopen",
      .pci_address = "",
      .targets = &target,
      .target_count = 1,
      .type = KTUNE_DEVICE_CPU,
      .features = KTUNE_DEVICE_HAS_DOUBLE,
      .memory_bytes = memory_bytes(),
      .max_allocation_bytes = memory_bytes(),
      .compute_units = 1,
      .gflops = 1,
      .max_threads = MAX_THREADS,
      .max_block = {MAX_THREADS, MAX_THREADS, MAX_THREADS},
      .max_grid = {INT64_MAX, INT64_MAX, INT64_MAX},
      .max_items = {INT64_MAX, INT64_MAX, INT64_MAX},
      .max_shared_bytes = 1,
  };
  receive(user, &info);
  return NULL;
}

ktune_error* open_context(uint32_t index, ktune_context** context) {
  if (index != 0) return failure(KTUNE_ERROR_INVALID, "there is no device %u", index);
  *context = malloc(sizeof **context);
  if (*context == NULL) return failure(KTUNE_ERROR_OUT_OF_MEMORY, "no room for a context");
  (*context)->memory_bytes = memory_bytes();
  return NULL;
}

void release_context(ktune_context* context) { free(context); }

void get_native(ktune_context* context, ktune_native* native) { (void)context, (void)native; }

ktune_error* allocate(ktune_context* context, size_t size, ktune_memory* memory) {
  if (size > context->memory_bytes || posix_memalign(memory, ALIGNMENT, size) != 0)
    return failure(KTUNE_ERROR_OUT_OF_MEMORY, "no room for %zu bytes", size);
  return NULL;
}

void release_memory(ktune_context* context, ktune_memory memory) {
  (void)context;
  free(memory);
}

ktune_error* copy_memory(ktune_context* context, ktune_memory to, ktune_memory from, size_t size) {
  (void)context;
  memmove(to, from, size);
  return NULL;
}

ktune_error* write_memory(ktune_context* context, ktune_memory to, size_t offset, const void* from,
                          size_t size) {
  return copy_memory(context, (char*)to + offset, (void*)from, size);
}

ktune_error* read_memory(ktune_context* context, void* to, ktune_memory from, size_t offset,
                         size_t size) {
  return copy_memory(context, to, (char*)from + offset, size);
}

ktune_error* create_stream(ktune_context* context, ktune_stream* stream) {
  (void)context;
  *stream = NULL;
  return NULL;
}

void release_stream(ktune_context* context, ktune_stream stream) { (void)context, (void)stream; }

ktune_error* synchronize(ktune_context* context, ktune_stream stream) {
  (void)context, (void)stream;
  return NULL;
}

/* Each module gets a file of its own, so that modules share no variables. */
ktune_error* load(ktune_context* context, const void* binary, size_t size, ktune_module** module) {
  (void)context;
  const char* folder = getenv("TMPDIR");
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/ktune-example-XXXXXX", folder != NULL ? folder : "/tmp");
  const int file = mkstemp(path);
  if (file < 0) return failure(KTUNE_ERROR_INTERNAL, "cannot create %s: %m", path);
  ktune_error* error = NULL;
  if (write(file, binary, size) != (ssize_t)size) {
    error = failure(KTUNE_ERROR_INTERNAL, "cannot write %s", path);
  } else {
    *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (*module == NULL) error = failure(KTUNE_ERROR_INVALID, "%s", dlerror());
  }
  close(file);
  unlink(path);
  return error;
}

void release_module(ktune_module* module) { dlclose(module); }

ktune_error* get_function(ktune_module* module, const char* symbol, ktune_function** function) {
  *function = dlsym(module, symbol);
  return *function != NULL ? NULL : failure(KTUNE_ERROR_INVALID, "the binary has no %s", symbol);
}

ktune_error* get_resources(ktune_function* function, ktune_resources* resources) {
  (void)function;
  resources->registers = resources->shared_bytes = resources->local_bytes = -1;
  resources->max_threads = MAX_THREADS;
  return NULL;
}

ktune_error* launch(ktune_function* function, const ktune_launch* what) {
  ((void (*)(void* const*))function)(what->arguments);
  return NULL;
}

ktune_error* time_launch(ktune_function* function, const ktune_launch* what, double* milliseconds) {
  struct timespec start;
  struct timespec stop;
  clock_gettime(CLOCK_MONOTONIC, &start);
  ktune_error* error = launch(function, what);
  clock_gettime(CLOCK_MONOTONIC, &stop);
  *milliseconds =
      (double)(stop.tv_sec - start.tv_sec) * 1e3 + (double)(stop.tv_nsec - start.tv_nsec) / 1e6;
  return error;
}

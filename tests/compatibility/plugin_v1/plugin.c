/* A plugin of ABI version 1. Neither this file nor plugin.h beside it may ever change.
 *
 * Its device knows one kernel, ramp(int* x, int n), which sets x[i] to BASE + STEP * i. Compiling
 * finds BASE in a header and STEP in the source. Each fact that it reports has a value of its own. */
#include "plugin.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  int base, step;
} Ramp;

static void keep(ktune_error* error) { (void)error; }

#define FAIL(code, message)                                         \
  do {                                                              \
    static ktune_error error = {sizeof error, code, message, keep}; \
    return &error;                                                  \
  } while (0)

static ktune_error* describe_target(const char* target, void* user,
                                    void (*receive)(void*, const ktune_target_info*)) {
  static const ktune_target_info info = {sizeof info, "one", "frozen 1", "#define FROZEN 1\n"};
  if (strcmp(target, "one") != 0) FAIL(KTUNE_ERROR_UNKNOWN_TARGET, "the only target is one");
  receive(user, &info);
  return NULL;
}

static int find_number(const char* text, const char* after, int* number) {
  const char* found = strstr(text, after);
  if (found != NULL) *number = (int)strtol(found + strlen(after), NULL, 10);
  return found != NULL;
}

static ktune_error* compile(const ktune_compile_request* request, void* user,
                            void (*receive)(void*, const ktune_compile_result*)) {
  static const ktune_resources resources = {sizeof resources, 17, 19, 23, 128};
  static const ktune_compiled_entry entry = {sizeof entry, "frozen_ramp", &resources};
  static const ktune_compiled_entry* const entries[] = {&entry};
  if (request->struct_size < sizeof *request || request->language != KTUNE_LANGUAGE_CUDA ||
      request->entry_count != 1 || strcmp(request->entries[0]->name, "ramp") != 0 ||
      request->option_count != 1 || strcmp(request->options[0], "--thaw") != 0)
    FAIL(KTUNE_ERROR_INTERNAL, "the request is not the test's");
  Ramp ramp = {0, 0};
  for (size_t i = 0; i < request->header_count; ++i)
    find_number(request->headers[i]->text, "#define BASE ", &ramp.base);
  if (!find_number(request->source, "#define STEP ", &ramp.step) || ramp.step < 0)
    FAIL(KTUNE_ERROR_COMPILE, "STEP must be 0 or more");
  const ktune_compile_result result = {sizeof result, &ramp, sizeof ramp, "", entries, NULL, 0};
  receive(user, &result);
  return NULL;
}

static ktune_error* list_devices(void* user, void (*receive)(void*, const ktune_device_info*)) {
  static const char* const targets[] = {"one"};
  static const ktune_device_info info = {
      .struct_size = sizeof info,
      .name = "Glacier",
      .vendor = "Ice",
      .driver = "Snow 1",
      .pci_address = "0000:17:00.0",
      .targets = targets,
      .target_count = 1,
      .type = KTUNE_DEVICE_OTHER,
      .features = KTUNE_DEVICE_HAS_DOUBLE | KTUNE_DEVICE_HAS_ATOMICS64,
      .memory_bytes = 1 << 30,
      .max_allocation_bytes = 1 << 29,
      .compute_units = 3,
      .clock_mhz = 5,
      .gflops = 7,
      .max_threads = 256,
      .max_block = {128, 64, 32},
      .max_grid = {1000, 100, 10},
      .max_items = {128000, 6400, 320},
      .max_shared_bytes = 4096,
      .cache_bytes = 8192,
      .extensions = "cold dry",
      .platform = "Pole",
  };
  receive(user, &info);
  return NULL;
}

static ktune_error* open_context(uint32_t index, ktune_context** context) {
  static char only;
  if (index != 0) FAIL(KTUNE_ERROR_INVALID, "there is one device");
  *context = (ktune_context*)&only;
  return NULL;
}

static void release_context(ktune_context* context) {}
static void get_native(ktune_context* context, ktune_native* native) {}

static ktune_error* allocate(ktune_context* context, size_t size, ktune_memory* memory) {
  if (posix_memalign(memory, 128, size) != 0) FAIL(KTUNE_ERROR_OUT_OF_MEMORY, "no room");
  return NULL;
}

static void release_memory(ktune_context* context, ktune_memory memory) { free(memory); }

static ktune_error* write_memory(ktune_context* context, ktune_memory to, size_t offset,
                                 const void* from, size_t size) {
  memcpy((char*)to + offset, from, size);
  return NULL;
}

static ktune_error* read_memory(ktune_context* context, void* to, ktune_memory from, size_t offset,
                                size_t size) {
  memcpy(to, (char*)from + offset, size);
  return NULL;
}

static ktune_error* copy(ktune_context* context, ktune_memory to, ktune_memory from, size_t size) {
  return write_memory(context, to, 0, from, size);
}

static ktune_error* create_stream(ktune_context* context, ktune_stream* stream) {
  *stream = NULL;
  return NULL;
}

static void release_stream(ktune_context* context, ktune_stream stream) {}
static ktune_error* synchronize(ktune_context* context, ktune_stream stream) { return NULL; }

static ktune_error* load(ktune_context* context, const void* binary, size_t size,
                         ktune_module** module) {
  if (size != sizeof(Ramp)) FAIL(KTUNE_ERROR_INVALID, "this is no ramp");
  ktune_memory memory = NULL;
  ktune_error* error = allocate(context, size, &memory);
  if (error == NULL) *module = memcpy(memory, binary, size);
  return error;
}

static void release_module(ktune_module* module) { free(module); }

static ktune_error* get_function(ktune_module* module, const char* symbol,
                                 ktune_function** function) {
  if (strcmp(symbol, "frozen_ramp") != 0) FAIL(KTUNE_ERROR_INVALID, "there is no such symbol");
  *function = (ktune_function*)module;
  return NULL;
}

static ktune_error* get_resources(ktune_function* function, ktune_resources* resources) {
  resources->registers = 17;
  resources->shared_bytes = 19;
  resources->local_bytes = 23;
  resources->max_threads = 128;
  return NULL;
}

static ktune_error* launch(ktune_function* function, const ktune_launch* what) {
  if (what->struct_size < sizeof *what || what->dimensions != 1 || what->argument_count != 2 ||
      what->argument_sizes[1] != sizeof(int))
    FAIL(KTUNE_ERROR_LAUNCH, "the launch is not the test's");
  const Ramp* ramp = (const Ramp*)function;
  int* x = *(ktune_memory*)what->arguments[0];
  const int n = *(const int*)what->arguments[1];
  for (int i = 0; i < n && (uint64_t)i < what->grid[0] * what->block[0]; ++i)
    x[i] = ramp->base + ramp->step * i;
  return NULL;
}

/* A block takes a millisecond. */
static ktune_error* time_launch(ktune_function* function, const ktune_launch* what,
                                double* milliseconds) {
  *milliseconds = (double)what->grid[0];
  return launch(function, what);
}

const ktune_plugin* ktune_get_plugin(void) {
  /* Whatever reads beyond the table finds functions that cannot be called. */
  static struct {
    ktune_plugin table;
    unsigned char beyond[1024];
  } all = {{
      .struct_size = sizeof(ktune_plugin),
      .abi_version = KTUNE_PLUGIN_ABI_VERSION,
      .name = "frozen",
      .codegen_version = 1,
      .languages = KTUNE_LANGUAGE_CUDA,
      .native_languages = KTUNE_LANGUAGE_CUDA,
      .describe_target = describe_target,
      .compile = compile,
      .list_devices = list_devices,
      .open_context = open_context,
      .release_context = release_context,
      .get_native = get_native,
      .allocate = allocate,
      .release_memory = release_memory,
      .write = write_memory,
      .read = read_memory,
      .copy = copy,
      .create_stream = create_stream,
      .release_stream = release_stream,
      .synchronize = synchronize,
      .load = load,
      .release_module = release_module,
      .get_function = get_function,
      .get_resources = get_resources,
      .launch = launch,
      .time_launch = time_launch,
  }};
  memset(all.beyond, 1, sizeof all.beyond);
  return &all.table;
}

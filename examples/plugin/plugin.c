/* The table, and errors. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "example.h"

static void release_error(ktune_error* error) {
  free((void*)error->message);
  free(error);
}

static void keep_error(ktune_error* error) { (void)error; }

ktune_error* failure(int32_t code, const char* format, ...) {
  static ktune_error no_memory = {sizeof no_memory, KTUNE_ERROR_OUT_OF_MEMORY, "out of memory",
                                  keep_error};
  char* message = NULL;
  va_list arguments;
  va_start(arguments, format);
  const int length = vasprintf(&message, format, arguments);
  va_end(arguments);
  if (length < 0) return &no_memory;
  ktune_error* error = malloc(sizeof *error);
  if (error == NULL) {
    free(message);
    return &no_memory;
  }
  *error = (ktune_error){sizeof *error, code, message, release_error};
  return error;
}

const ktune_plugin* ktune_get_plugin(void) {
  static const char* const scrubbed[] = {
      "CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_*", "LANG*", "LC_*",
      NULL};
  /* The optional functions are left NULL. */
  static const ktune_plugin table = {
      .struct_size = sizeof table,
      .abi_version = KTUNE_PLUGIN_ABI_VERSION,
      .name = "example",
      .codegen_version = 1,
      .languages = KTUNE_LANGUAGE_CXX,
      .native_languages = KTUNE_LANGUAGE_CXX,
      .features = KTUNE_PLUGIN_SINGLE_DEVICE | KTUNE_PLUGIN_SURVIVES_FORK,
      .scrubbed_variables = scrubbed,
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
      .copy = copy_memory,
      .create_stream = create_stream,
      .release_stream = release_stream,
      .synchronize = synchronize,
      .load = load,
      .release_module = release_module,
      .get_function = get_function,
      .get_resources = get_resources,
      .launch = launch,
      .time_launch = time_launch,
  };
  return &table;
}

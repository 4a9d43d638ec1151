/* Targets and compiling. None of it needs the device. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "example.h"

#define COMPILER "/usr/bin/c++"

/* A launch gives untyped pointers to its arguments, so each kernel gets an entry that knows their
 * types. The braces make the compiler take them in order. */
static const char caller[] =
    "\n#line 1 \"<entries>\"\n"
    "template <class R, class... A> void ktune_call(R (*f)(A...), void* const* next) {\n"
    "  struct Call { Call(R (*g)(A...), A... values) { g(values...); } };\n"
    "  Call{f, *static_cast<A*>(*next++)...};\n"
    "}\n";
#define ENTRY                                                                        \
  "extern \"C\" __attribute__((visibility(\"default\"))) void %s(void* const* all) " \
  "{ ktune_call(&%s, all); }\n"

static struct utsname machine;
static char identity[32]; /* Empty if there is no compiler. */

/* A file's bytes and a NUL, which the caller frees, or NULL. */
static char* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rbe");
  if (file == NULL) return NULL;
  const long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  char* bytes = length >= 0 && fseek(file, 0, SEEK_SET) == 0 ? calloc(length + 1, 1) : NULL;
  if (bytes != NULL) *size = fread(bytes, 1, length, file);
  fclose(file);
  return bytes;
}

/* A hash of the compiler tells its builds apart without running it. */
static void identify(void) {
  uname(&machine);
  size_t size = 0;
  char* bytes = read_file(COMPILER, &size);
  if (bytes == NULL) return;
  uint64_t hash = 0xcbf29ce484222325U;
  for (size_t i = 0; i < size; ++i) hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001b3U;
  snprintf(identity, sizeof identity, "c++ %016" PRIx64, hash);
  free(bytes);
}

const char* only_target(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, identify);
  return machine.machine;
}

ktune_error* describe_target(const char* target, void* user,
                             void (*receive)(void*, const ktune_target_info*)) {
  if (strcmp(target, only_target()) != 0)
    return failure(KTUNE_ERROR_UNKNOWN_TARGET, "the only target is %s, not %s", only_target(),
                   target);
  const ktune_target_info info = {sizeof info, only_target(), identity, ""};
  receive(user, &info);
  return NULL;
}

/* Runs the compiler. The current folder is private, so the files' names can be fixed. */
static ktune_error* run_compiler(const char* const* command, const char* log_file) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 1, log_file, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, 1, 2);
  pid_t child = 0;
  const int cause = posix_spawn(&child, COMPILER, &actions, NULL, (char* const*)command, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0)
    return failure(KTUNE_ERROR_UNAVAILABLE, "cannot run " COMPILER ": %s", strerror(cause));

  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0) return NULL;
  size_t size = 0;
  char* log = read_file(log_file, &size);
  ktune_error* error = failure(KTUNE_ERROR_COMPILE, "%s", size > 0 ? log : COMPILER " failed");
  free(log);
  return error;
}

/* Other options could show the compiler a file that the cache knows nothing of. */
static int is_allowed(const char* option) {
  static const char* const starts[] = {"-D", "-U", "-O", "-m", "-std="};
  for (size_t i = 0; i < sizeof starts / sizeof *starts; ++i) {
    if (strncmp(option, starts[i], strlen(starts[i])) == 0) return 1;
  }
  return strncmp(option, "-f", 2) == 0 && strchr(option, '=') == NULL;
}

static ktune_error* build(const ktune_compile_request* request) {
  static const char* const fixed[] = {COMPILER, "-std=c++17",          "-O2",
                                      "-fPIC",  "-fvisibility=hidden", "-MD",
                                      "-c",     "ktune_unit.cpp",      "-I."};
  size_t count = sizeof fixed / sizeof *fixed;
  const char* command[count + request->option_count + 2 * request->include_folder_count + 2];
  memcpy((void*)command, (const void*)fixed, sizeof fixed);
  if (request->fast_math) command[count++] = "-ffast-math";
  for (size_t i = 0; i < request->option_count; ++i) {
    if (!is_allowed(request->options[i]))
      return failure(KTUNE_ERROR_COMPILE, "the option %s is not allowed", request->options[i]);
    command[count++] = request->options[i];
  }
  for (size_t i = 0; i < request->include_folder_count; ++i) {
    command[count++] = "-I";
    command[count++] = request->include_folders[i];
  }
  command[count] = NULL;
  ktune_error* error = run_compiler(command, "ktune_unit.log");
  if (error != NULL) return error;

  /* A step of its own, for linking with -ffast-math would change how the application rounds. */
  static const char* const linking[] = {
      COMPILER, "-shared", "-Wl,--no-undefined", "ktune_unit.o", "-o", "ktune_unit.so", NULL};
  return run_compiler(linking, "ktune_link.log");
}

static ktune_error* deliver(const ktune_compiled_entry* const* entries, void* user,
                            void (*receive)(void*, const ktune_compile_result*)) {
  ktune_compile_result result = {.struct_size = sizeof result, .entries = entries};
  size_t size = 0;
  char* binary = read_file("ktune_unit.so", &result.binary_size);
  char* log = read_file("ktune_unit.log", &size);
  char* rule = read_file("ktune_unit.d", &size);
  const char** system_files = (const char**)calloc(size + 1, sizeof *system_files);
  const int complete = binary != NULL && log != NULL && rule != NULL && system_files != NULL;
  if (complete) {
    /* Of the files that -MD lists, the system's have absolute paths. */
    for (char* rest = rule; rest != NULL;) {
      const char* word = strsep(&rest, " \n");
      if (word[0] == '/') system_files[result.system_file_count++] = word;
    }
    result.binary = binary;
    result.log = log;
    result.system_files = system_files;
    receive(user, &result);
  }
  free((void*)system_files);
  free(rule);
  free(log);
  free(binary);
  return complete ? NULL : failure(KTUNE_ERROR_INTERNAL, "cannot read what " COMPILER " wrote");
}

ktune_error* compile(const ktune_compile_request* request, void* user,
                     void (*receive)(void*, const ktune_compile_result*)) {
  static const ktune_resources unknown = {sizeof unknown, -1, -1, -1, -1};
  char symbols[request->entry_count + 1][32];
  ktune_compiled_entry entries[request->entry_count + 1];
  const ktune_compiled_entry* pointers[request->entry_count + 1];

  FILE* unit = fopen("ktune_unit.cpp", "we");
  if (unit == NULL) return failure(KTUNE_ERROR_INTERNAL, "cannot write the source: %m");
  fprintf(unit, "%s%s", request->source, caller);
  for (size_t i = 0; i < request->entry_count; ++i) {
    snprintf(symbols[i], sizeof symbols[i], "ktune_entry%zu", i);
    fprintf(unit, ENTRY, symbols[i], request->entries[i]->name);
    entries[i] = (ktune_compiled_entry){sizeof entries[i], symbols[i], &unknown};
    pointers[i] = &entries[i];
  }
  const int damaged = ferror(unit);
  if (fclose(unit) != 0 || damaged)
    return failure(KTUNE_ERROR_INTERNAL, "cannot write the source: %m");

  ktune_error* error = build(request);
  return error != NULL ? error : deliver(pointers, user, receive);
}

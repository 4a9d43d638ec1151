// Preloaded, this makes the folder FAULT_FOLDER behave as FAULT says:
//   nfs, lustre  statfs gives that type, and shared mappings fail
//   weka         statfs gives a type that ktune does not know
//   no-mappings  shared mappings fail
//   no-locks     locks fail
//   full, quota  no file can grow
// With KILL_AT_WRITE=N, the process is also killed halfway through its Nth write there.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#pragma GCC visibility push(default)

static bool is(const char* name) {
  const char* fault = getenv("FAULT");
  return fault != NULL && strcmp(fault, name) == 0;
}

static bool path_suffers(const char* path) {
  const char* folder = getenv("FAULT_FOLDER");
  return folder != NULL && strncmp(path, folder, strlen(folder)) == 0;
}

static bool suffers(int file) {
  char link[32];
  char path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, path, sizeof path - 1) > 0 && path_suffers(path);
}

static int fail(int error) {
  errno = error;
  return -1;
}

int statfs(const char* path, struct statfs* system) {
  const int result = (int)syscall(SYS_statfs, path, system);
  if (is("nfs") && path_suffers(path)) system->f_type = 0x6969;
  if (is("weka") && path_suffers(path)) system->f_type = 0x18031977;
  if (is("lustre") && path_suffers(path)) system->f_type = 0x0BD00BD0;
  return result;
}

int fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  const bool locks = command == F_SETLK || command == F_SETLKW || command == F_GETLK ||
                     command == F_OFD_SETLK || command == F_OFD_SETLKW;
  if (locks && is("no-locks") && suffers(file)) return fail(ENOLCK);
  return (int)syscall(SYS_fcntl, file, command, argument);
}

void* mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) {
  if ((flags & MAP_SHARED) != 0 && (is("nfs") || is("lustre") || is("no-mappings")) &&
      suffers(file)) {
    errno = ENODEV;
    return MAP_FAILED;
  }
  return (void*)syscall(SYS_mmap, address, size, protection, flags, file, offset);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  static atomic_long writes;
  struct stat status;
  if ((is("full") || is("quota")) && suffers(file) && fstat(file, &status) == 0 &&
      offset + (off_t)size > status.st_size) {
    return fail(is("full") ? ENOSPC : EDQUOT);
  }
  const char* fatal = getenv("KILL_AT_WRITE");
  if (fatal != NULL && suffers(file) && ++writes == strtol(fatal, NULL, 10)) {
    syscall(SYS_pwrite64, file, bytes, size / 2, offset);
    raise(SIGKILL);
  }
  return syscall(SYS_pwrite64, file, bytes, size, offset);
}

// SQLite calls these names.
int fcntl64(int file, int command, ...) __attribute__((alias("fcntl")));
void* mmap64(void* address, size_t size, int protection, int flags, int file, off64_t offset)
    __attribute__((alias("mmap")));
ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset)
    __attribute__((alias("pwrite")));

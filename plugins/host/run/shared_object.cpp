#include "plugins/host/run/shared_object.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "plugins/common/failure.hpp"
#include "plugins/host/run/sanitizer.hpp"

namespace ktune::plugin::host {
namespace {

/// dlopen returns the loaded library of the same name, and descriptors' numbers are reused. So the
/// name spells out the inode's number, with "./" for a one and "/" for a zero.
std::string unique_name(const Descriptor& file) {
  // A debugger opens this name too, and would take "self" for itself.
  thread_local char process[32] = "self";
  thread_local pid_t asked_by = 0;
  if (const pid_t own = getpid(); std::exchange(asked_by, own) != own) {
    const ssize_t length = readlink("/proc/self", process, sizeof process - 1);
    if (length > 0) process[length] = '\0';
  }

  struct stat status{};
  fstat(file.number(), &status);
  std::string name = std::string("/proc/") + process + "/fd/";
  for (ino_t bits = status.st_ino; bits != 0; bits /= 2) name += bits % 2 != 0 ? "./" : "/";
  return name + std::to_string(file.number());
}

void* open_library(const std::string& name, std::string& reason) {
  void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) reason = dlerror();
  return handle;
}

void* load_from_memory(std::string_view bytes, const Descriptor& file, std::string& reason) {
  if (file.write_all(bytes)) return open_library(unique_name(file), reason);
  reason = std::strerror(errno);
  return nullptr;
}

/// For systems without memfd_create or /proc.
void* load_from_folder(std::string_view bytes, const char* folder) {
  static std::atomic<unsigned long> count;
  std::string name = std::string(folder) + "/ktune-" + std::to_string(++count) + "-XXXXXX";
  const Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (file.number() < 0) return nullptr;
  std::string reason;
  void* handle = file.write_all(bytes) ? open_library(name, reason) : nullptr;
  unlink(name.c_str());
  return handle;
}

std::atomic<int (*)(int)> pause_gnu_openmp;

/// GNU OpenMP hangs in a child of fork, waiting for threads that are not there. It starts new ones
/// on both sides if the forking thread lets go of its own first.
void release_openmp_threads() {
  constexpr int softly = 1;
  pause_gnu_openmp.load()(softly);
}

/// OpenMP's threads outlive the module, so their code must never be unloaded.
void keep_openmp(void* module) {
  void* pause = dlsym(module, "omp_pause_resource_all");
  Dl_info library{};
  if (pause == nullptr || dladdr(pause, &library) == 0) return;
  dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
  if (std::strstr(library.dli_fname, "libgomp") != nullptr &&
      pause_gnu_openmp.exchange(reinterpret_cast<int (*)(int)>(pause)) == nullptr) {
    pthread_atfork(release_openmp_threads, nullptr, nullptr);
  }
}

}  // namespace

SharedObject::SharedObject(std::string_view bytes) {
  std::string reason;
  sanitizer::prepare_for(bytes);
  handle_ =
      load_from_memory(bytes, file_.emplace(memfd_create("ktune-kernel", MFD_CLOEXEC)), reason);
  // A report opens each library by its name, and crashes if that has come to mean an empty file.
  if (!sanitizer::is_present()) file_.reset();
  const char* const folders[] = {std::getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
  for (const char* folder : folders) {
    if (handle_ == nullptr && folder != nullptr && *folder != 0)
      handle_ = load_from_folder(bytes, folder);
  }
  if (handle_ == nullptr) throw Failure(KTUNE_ERROR_INTERNAL, "cannot load the binary: " + reason);
  keep_openmp(handle_);
}

SharedObject::~SharedObject() { dlclose(handle_); }

const void* SharedObject::find(const char* symbol) const { return dlsym(handle_, symbol); }

char* SharedObject::base() const {
  link_map* map = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0)
    throw Failure(KTUNE_ERROR_INTERNAL, dlerror());
  return reinterpret_cast<char*>(map->l_addr);
}

}  // namespace ktune::plugin::host

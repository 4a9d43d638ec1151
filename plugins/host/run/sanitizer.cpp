#include "plugins/host/run/sanitizer.hpp"

#include <dlfcn.h>

#include <cstdio>

#include "plugins/common/failure.hpp"

namespace ktune::plugin::host::sanitizer {
namespace {

template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// A report ends in a page of shadow bytes, and of a worker's output only the end is kept.
void repeat_summary(const char* report) {
  std::string_view text = report;
  const std::size_t summary = text.find("SUMMARY: ");
  if (summary == std::string_view::npos) return;
  text = text.substr(summary, text.find('\n', summary) + 1 - summary);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace

bool is_present() {
  static const bool present = find<void()>("__asan_init") != nullptr;
  return present;
}

void prepare_for(std::string_view shared_object) {
  if (shared_object.find("__asan_init") == std::string_view::npos) return;
  if (!is_present()) {
    throw Failure(KTUNE_ERROR_UNAVAILABLE,
                  "the kernel is built with -fsanitize=address, so the program must start with "
                  "LD_PRELOAD=$(g++ -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0, or "
                  "be linked with -fsanitize=address");
  }
  find<void(void (*)(const char*))>("__asan_set_error_report_callback")(repeat_summary);
}

void guard(const char* memory, std::size_t size, std::size_t usable) {
  using Mark = void(const void*, std::size_t);
  static Mark* const allow = find<Mark>("__asan_unpoison_memory_region");
  static Mark* const forbid = find<Mark>("__asan_poison_memory_region");
  allow(memory, usable);
  forbid(memory + usable, size - usable);
}

}  // namespace ktune::plugin::host::sanitizer

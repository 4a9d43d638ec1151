#pragma once

#include <string>
#include <vector>

#include "plugins/common/gpu/headers.hpp"
#include "plugins/common/library.hpp"

namespace ktune::plugin::gpu {

/// A program of NVRTC's or hiprtc's, whose functions differ only in their prefix.
class Program {
 public:
  /// `prefix` is "nvrtc" or "hiprtc". The library must outlive the program.
  Program(const Library& library, std::string prefix, const std::string& source, const char* name,
          const Headers& headers);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  void add_name(const char* expression);
  /// False if the source or an option is wrong, which the log then explains.
  bool compile(const std::vector<std::string>& options);
  std::string log() const;
  std::string lowered_name(const char* expression) const;
  /// Calls a function that takes the program alone, and gives its status.
  int status_of(const std::string& function) const;
  /// `kind` is "CUBIN", "PTX" or "Code".
  std::string output(const std::string& kind) const;

 private:
  template <class... Arguments>
  int call(const std::string& function, Arguments... arguments) const;
  void check(int status, const std::string& function) const;

  const Library& library_;
  std::string prefix_;
  void* handle_ = nullptr;
  int (*destroy_)(void**);
};

/// The request's include folders and options as compiler arguments, added to `options`.
void add_user_options(const ktune_compile_request& request, std::vector<std::string>& options);

/// Fails as KTUNE_ERROR_COMPILE, for an entry that compiled to something else than a kernel.
[[noreturn]] void fail_as_no_kernel(const char* entry);

}  // namespace ktune::plugin::gpu

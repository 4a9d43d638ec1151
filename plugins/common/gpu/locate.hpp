#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "plugins/common/strings.hpp"

/// Finding a vendor's libraries without loading them. What is found is then opened by its path,
/// so the identity in the cache is that of the very file that compiles.
namespace ktune::plugin::gpu {

/// How badly a compiler, given by its path, suits the target and the driver. 0 if it does suit.
using Unfitness = std::function<int(const std::string& path)>;

/// Where a toolkit may be installed.
struct Toolkit {
  Strings variables;  ///< Environment variables that name its root.
  Strings roots;      ///< Where it was at build time, and where it usually is.
  Strings wheels;     ///< The roots that pip gives its parts, below a site-packages folder.

  /// The first library of these names that suits, or else the least unfit, or empty. The places are
  /// LD_LIBRARY_PATH, `variables`, the loader's folders, `roots`, what the process
  /// has loaded, and `wheels`.
  std::string find_library(const Strings& names, const Unfitness& unfitness = {}) const;
  /// As find_library, but if `override_variable` is set, the file that it names or none.
  std::string find_compiler(const char* override_variable, const Strings& names,
                            const Unfitness& unfitness) const;
  /// As find_library, but first in the folder of `library`.
  std::string find_companion(const std::string& library, const Strings& names) const;
  /// Like find_library, for a program at any of these paths below a root. The places are
  /// `variables`, PATH, `roots` and `wheels`.
  std::string find_program(const Strings& paths, const Unfitness& unfitness = {}) const;
  /// The include folders that have `header`, starting with those that go with `library`.
  Strings find_headers(const std::string& library, const std::string& header) const;

 private:
  Strings named_roots() const;
  Strings wheel_roots() const;
};

/// The library that the loader would take for a name, or empty.
std::string find_as_loader(const std::string& name);
/// The paths of the shared objects in this process.
Strings loaded_libraries();

/// Fails as KTUNE_ERROR_UNAVAILABLE, saying how to supply the compiler called `what`.
[[noreturn]] void fail_without_compiler(std::string_view what, const char* override_variable,
                                        std::string_view remedy);

struct LibraryFacts {
  std::string fingerprint;
  Strings needed;  ///< The sonames that it depends on.
};

/// Remembered for as long as the file stays the same. Empty if it cannot be read.
LibraryFacts read_library(const std::string& path);

bool is_file(const std::string& path);
/// With links resolved. Empty if there is no such file or folder.
std::string real_path(const std::string& path);
std::string folder_of(const std::string& path);
/// What follows ".so." in a library's file name, such as "13.0". May be empty.
std::string version_in_name(const std::string& path);

/// 1204 for "12.4.127", and 0 if the text starts with no number.
int version_number(const std::string& text);

/// A file's bytes, mapped. Empty if it cannot be read.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();
  std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }

 private:
  void* address_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace ktune::plugin::gpu

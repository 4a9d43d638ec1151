#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plugins/common/environment.hpp"
#include "plugins/common/tools/compiler.hpp"

namespace ktune::plugin {

struct Outcome {
  bool succeeded = false;
  std::string output;  ///< Standard output and error together.
};

/// One compile's files, in a subfolder of the current folder, and the compiler to run on them.
/// The subfolder has a fixed, relative name, so that no path reaches the binary.
class Workspace {
 public:
  static constexpr std::string_view folder = "ktune-build/";

  explicit Workspace(Compiler compiler);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  static std::string path(std::string_view name);
  void write(std::string_view name, std::string_view text) const;
  /// Empty if there is no such file.
  std::string read(std::string_view name) const;

  /// Runs the compiler in this process group, with no shell and only a few variables set.
  Outcome run(const Strings& arguments) const;
  /// The macros and folders of a compiler whose arguments make it preprocess an empty file with
  /// -dM and -v into the file "macros". Fails as KTUNE_ERROR_COMPILE if it objects to them.
  Environment ask_preprocessor(const Strings& arguments) const;
  /// Asks the compiler, once for each build of it.
  bool compiler_is_clang() const;

 private:
  Compiler compiler_;
};

}  // namespace ktune::plugin

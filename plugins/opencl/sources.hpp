#pragma once

#include <ktune/plugin.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace ktune::plugin::opencl {

/// The texts that a program is built from.
struct Sources {
  static Sources of(const ktune_compile_request& request);

  /// The options with which a driver finds the headers, which must be in the current folder.
  std::string include_options() const;

  /// Gives a log's places the names and numbers of the #line directives, for the drivers that
  /// ignore those.
  std::string relocate(std::string log) const;

  std::string main;
  std::map<std::string, std::string> headers;  ///< Text by name.
  std::vector<std::string> include_folders;
};

/// While it lives, the current folder is a new one that holds the headers.
class HeaderFolder {
 public:
  explicit HeaderFolder(const Sources& sources);
  HeaderFolder(const HeaderFolder&) = delete;
  HeaderFolder& operator=(const HeaderFolder&) = delete;
  ~HeaderFolder();

 private:
  std::filesystem::path previous_ = std::filesystem::current_path();
  std::filesystem::path path_;
};

}  // namespace ktune::plugin::opencl

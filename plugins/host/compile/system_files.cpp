#include "plugins/host/compile/system_files.hpp"

#include <filesystem>
#include <set>

namespace ktune::plugin::host {
namespace {

std::vector<std::string> words_of(std::string_view rule) {
  std::vector<std::string> words(1);
  for (std::size_t at = 0; at < rule.size(); ++at) {
    const std::string_view two = rule.substr(at, 2);
    if (two == "\\ " || two == "\\#" || two == "$$") {
      words.back() += rule[++at];
    } else if (rule[at] == ' ' || rule[at] == '\n' || two == "\\\n") {
      if (!words.back().empty()) words.emplace_back();
    } else {
      words.back() += rule[at];
    }
  }
  return words;
}

/// Clang reaches libstdc++ through "..", which only the file system can resolve.
std::string without_detours(const std::string& path) {
  if (path.find("/../") == std::string::npos) return path;
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  return error ? path : real.string();
}

/// The name by which a header is included, if /usr/local/include is searched before its folder.
/// The compiler's own headers and the C++ library's come earlier.
std::string_view hideable_name(std::string_view path) {
  constexpr std::string_view root = "/usr/include/";
  if (!path.starts_with(root) || path.find("/c++/") != std::string_view::npos) return {};
  path.remove_prefix(root.size());
  const std::size_t slash = path.find('/');
  const bool multiarch = slash != std::string_view::npos && path.find("-linux-") < slash;
  return multiarch ? path.substr(slash + 1) : path;
}

}  // namespace

std::vector<std::string> system_files(std::string_view rule) {
  std::set<std::string> files;
  for (const std::string& word : words_of(rule)) {
    if (!word.starts_with('/')) continue;
    const std::string path = without_detours(word);
    files.insert(path);
    const std::string_view name = hideable_name(path);
    if (!name.empty()) files.insert("/usr/local/include/" + std::string(name));
  }
  return {files.begin(), files.end()};
}

}  // namespace ktune::plugin::host

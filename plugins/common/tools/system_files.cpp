#include "plugins/common/tools/system_files.hpp"

#include <sys/utsname.h>

#include <filesystem>
#include <set>

namespace ktune::plugin {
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

/// A header that is only tested for is in no make rule, yet installing it changes the code.
void add_tested_headers(std::string_view text, const Strings& folders,
                        std::set<std::string>& files) {
  constexpr std::string_view test = "__has_include";
  for (std::size_t at = 0; (at = text.find(test, at)) != std::string_view::npos;) {
    const std::size_t open = text.find_first_not_of(" \t(", at += test.size());
    if (open == std::string_view::npos || (text[open] != '<' && text[open] != '"')) continue;
    const std::string name(text.substr(open + 1, text.find_first_of(">\"\n", open + 1) - open - 1));
    for (const std::string& folder : folders) files.insert(folder + '/' + name);
    utsname system{};
    uname(&system);
    files.insert("/usr/local/include/" + name);
    files.insert("/usr/include/" + name);
    files.insert("/usr/include/" + std::string(system.machine) + "-linux-gnu/" + name);
  }
}

}  // namespace

Strings files_in_rule(std::string_view rule, const ktune_compile_request& request,
                      const Strings& toolkit_folders) {
  std::set<std::string> files;
  std::vector<std::string_view> texts{request.source};
  for (std::size_t i = 0; i < request.header_count; ++i)
    texts.emplace_back(request.headers[i]->text);
  for (const std::string_view text : texts) add_tested_headers(text, toolkit_folders, files);
  for (const std::string& word : words_of(rule)) {
    if (!word.starts_with('/')) continue;
    const std::string path = without_detours(word);
    files.insert(path);
    const std::string name(hideable_name(path));
    if (name.empty()) continue;
    files.insert("/usr/local/include/" + name);
    // Each path is looked at on every hit, so only the source's own includes get more.
    const auto includes_it = [&](std::string_view text) { return contains(text, name); };
    if (toolkit_folders.empty() || std::ranges::none_of(texts, includes_it)) continue;
    for (const std::string& folder : toolkit_folders) files.insert(folder + '/' + name);
  }
  return {files.begin(), files.end()};
}

std::vector<std::string> linked_files(std::string_view map,
                                      const std::vector<std::string>& options) {
  std::set<std::string> files;
  for (const std::string& option : options) {
    if (!option.starts_with("-l")) continue;
    const std::string name =
        option.starts_with("-l:") ? "/" + option.substr(3) : "/lib" + option.substr(2) + ".a";
    const std::size_t at = map.find(name);
    if (at == std::string_view::npos) continue;
    const std::size_t start = map.find('/', map.rfind('\n', at) + 1);
    files.insert(without_detours(std::string(map.substr(start, at - start)) + name));
  }
  return {files.begin(), files.end()};
}

}  // namespace ktune::plugin

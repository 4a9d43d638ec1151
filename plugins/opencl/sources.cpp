#include "plugins/opencl/sources.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <span>
#include <sstream>
#include <system_error>

namespace ktune::plugin::opencl {
namespace {

namespace fs = std::filesystem;

/// "file:number" for a line of `text`, counted from 1.
std::string place_of(const std::string& text, std::string file, long line) {
  std::istringstream lines(text);
  long number = 1;
  for (std::string each; --line > 0 && std::getline(lines, each);) {
    constexpr std::string_view directive = "#line ";
    long named = number + 1;
    if (each.starts_with(directive)) {
      std::istringstream words(each.substr(directive.size()));
      if (std::string name; words >> named >> std::quoted(name)) file = name;
    }
    number = named;
  }
  return fmt::format("{}:{}", file, number);
}

/// Rewrites each "name:number" that starts a word.
void relocate_file(std::string& log, const std::string& name, const std::string& text) {
  for (std::size_t at = 0; (at = log.find(name + ':', at)) != std::string::npos;) {
    long line = 0;
    const auto [end, error] =
        std::from_chars(log.data() + at + name.size() + 1, log.data() + log.size(), line);
    if (error != std::errc() || (at > 0 && log[at - 1] != ' ' && log[at - 1] != '\n')) {
      at += name.size();
      continue;
    }
    const std::string place = place_of(text, name, line);
    log = log.substr(0, at) + place + end;
    at += place.size();
  }
}

}  // namespace

Sources Sources::of(const ktune_compile_request& request) {
  Sources sources{
      request.source,
      {},
      {request.include_folders, request.include_folders + request.include_folder_count}};
  for (const ktune_file* header : std::span(request.headers, request.header_count)) {
    sources.headers[header->name] = header->text;
  }
  return sources;
}

std::string Sources::include_options() const {
  // Drivers split options at blanks and disagree about quotes, so folders go by links.
  std::string options = "-I .";
  for (std::size_t i = 0; i < include_folders.size(); ++i) {
    const std::string link = fmt::format("ktune_folder_{}", i);
    fs::remove(link);
    fs::create_directory_symlink(include_folders[i], link);
    options += " -I " + link;
  }
  return options;
}

std::string Sources::relocate(std::string log) const {
  // What Oclgrind and NVIDIA's driver call the main source.
  for (const char* name : {"input.cl", "<kernel>"}) relocate_file(log, name, main);
  for (const auto& [name, text] : headers) relocate_file(log, "./" + name, text);
  return log;
}

HeaderFolder::HeaderFolder(const Sources& sources) {
  std::string pattern = fs::temp_directory_path() / "ktune-opencl-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + pattern);
  }
  path_ = fs::absolute(pattern);
  // A header that cannot be written shows as the compiler's error.
  for (const auto& [name, text] : sources.headers) {
    std::error_code ignored;
    fs::create_directories((path_ / name).parent_path(), ignored);
    std::ofstream(path_ / name, std::ios::binary) << text;
  }
  fs::current_path(path_);
}

HeaderFolder::~HeaderFolder() {
  std::error_code ignored;
  fs::current_path(previous_, ignored);
  fs::remove_all(path_, ignored);
}

}  // namespace ktune::plugin::opencl

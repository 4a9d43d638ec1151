// An application that selects devices. It answers each line of its input with one line:
//   select SELECTION    precision NAME    release    prefer NUMBER    preference    plugins

#include <link.h>

#include <filesystem>
#include <iostream>
#include <ktune/device.hpp>
#include <ktune/error.hpp>

namespace {

std::string opened_plugins() {
  std::string names;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* user) {
        const std::string stem = std::filesystem::path(library->dlpi_name).stem();
        if (stem.starts_with("ktune-"))
          *static_cast<std::string*>(user) += stem.substr(stem.rfind('-') + 1) + ' ';
        return 0;
      },
      &names);
  return names;
}

std::string answer(const std::string& verb, const std::string& rest) {
  using ktune::Device;
  static std::optional<ktune::Precision> precision;
  static std::vector<Device> chosen;
  if (verb == "plugins") return opened_plugins();
  if (verb == "select") {
    chosen.push_back(precision ? Device::select(rest, *precision) : Device::select(rest));
    return chosen.back().id();
  }
  if (verb == "preference") return std::to_string(static_cast<int>(chosen.back().cache_config()));
  if (verb == "precision") precision = ktune::parse_precision(rest);
  if (verb == "release") chosen.back().release();
  if (verb == "prefer")
    chosen.back().set_cache_config(static_cast<ktune::CacheConfig>(std::stoi(rest)));
  return "done";
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): the test reports a program that aborts.
int main() {
  for (std::string line; std::getline(std::cin, line);) {
    const std::size_t blank = std::min(line.find(' '), line.size());
    std::string text;
    try {
      text = answer(line.substr(0, blank), line.substr(std::min(blank + 1, line.size())));
    } catch (const ktune::Error& error) {
      text = std::string("error: ") + error.what();
    }
    for (const char c : text) std::cout << (c == '\n' ? '|' : c);
    std::cout << '\n' << std::flush;
  }
}
